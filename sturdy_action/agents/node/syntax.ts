/** Reads JavaScript with the parser that Node has inside. */

import { createRequire } from "node:module";
import type * as Acorn from "acorn";
import type { AnyNode, Function as FunctionNode, Program } from "acorn";

const acorn: typeof Acorn = createRequire(import.meta.url)("internal/deps/acorn/acorn/dist/acorn");

export type { AnyNode, FunctionNode, Program };

/** Undefined for code that cannot be read, so that Node itself says what is wrong with it. */
export function parsed(source: string): Program | undefined {
  for (const sourceType of ["module", "script"] as const) {
    try {
      const options = { sourceType, allowReturnOutsideFunction: true, allowSuperOutsideMethod: true };
      return acorn.parse(source, { ...options, ecmaVersion: "latest", locations: true, checkPrivateFields: false });
    } catch {
      continue;
    }
  }
  return undefined;
}

/** Each node at or below this one, with those above it, the nearest first. */
export function* nodesIn(node: AnyNode, above: AnyNode[] = []): Generator<[AnyNode, AnyNode[]]> {
  yield [node, above];
  const path = [node, ...above.slice(0, 5)];
  for (const child of Object.values(node).flat()) {
    if (typeof child?.type === "string") yield* nodesIn(child, path);
  }
}

export function isFunction(node: AnyNode): node is AnyNode & FunctionNode {
  return /^(Function(Declaration|Expression)|ArrowFunctionExpression)$/.test(node.type);
}

/** Of an identifier, or of a key that is written as text. */
export function nameOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === "Identifier" || node?.type === "PrivateIdentifier") return node.name;
  return node?.type === "Literal" && typeof node.value === "string" ? node.value : undefined;
}

/** Text to put in place of a part of the source. It has no line break, so that line numbers stay. */
export type Edit = [start: number, end: number, text: string];

export function edited(source: string, edits: Edit[]): string {
  let [result, reached] = ["", 0];
  for (const [start, end, text] of edits.toSorted((one, other) => one[0] - other[0] || one[1] - other[1])) {
    result += source.slice(reached, start) + text;
    reached = end;
  }
  return result + source.slice(reached);
}
