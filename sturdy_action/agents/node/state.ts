/** Puts what a stub `sets` into the agent's context, and reads back the keys that a case asks about. */

import { asText, type Json } from "./channel.ts";

export function isAnObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** In place, at every depth, so that whoever holds a part of it sees the change. */
export function mergeInto(target: Json, sets: Json): Json {
  for (const [key, value] of Object.entries(sets)) {
    if (isAnObject(value) && Object.hasOwn(target, key) && isAnObject(target[key])) mergeInto(target[key], value);
    else Object.defineProperty(target, key, { value, writable: true, enumerable: true, configurable: true });
  }
  return target;
}

export function valuesIn(holder: unknown, keys: string[] = []): Json {
  const held = isAnObject(holder) ? keys.filter((key) => Object.hasOwn(holder, key)) : [];
  return Object.fromEntries(held.map((key) => [key, JSON.parse(asText([(holder as Json)[key]]))[0]]));
}
