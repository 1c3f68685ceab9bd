/**
 * Gives each of the project's named functions a first statement, which returns a stub's answer if it is a tool.
 *
 * Which are tools is known only later. A function cannot be changed then, so all get the statement as they load.
 */

import type { Foreign } from "./channel.ts";
import { type AnyNode, type Edit, type FunctionNode, isFunction, nameOf, nodesIn, parsed } from "./syntax.ts";

export interface ProjectFunction {
  name: string;
  file: string;
  line: number;
  /** With the keys of one that is destructured in its place. */
  parameters: string[];
  returnsText: boolean;
}

/** The first statement names its function by its position here. */
export const functions: ProjectFunction[] = [];

const PROBE = "globalThis.__sturdy?.probe?.";
const HARMLESS_CALLS = /^(String|Number|JSON\.stringify)$/;
const CHANGES = /^(Assignment|Update|New|TaggedTemplate|Import|Yield)Expression$|^(For|While|DoWhile)/;

/** `written` is the source before its types were taken out, if that has left all else in its place. */
export function firstStatements(program: AnyNode, source: string, written: string, file: string): Edit[] {
  const edits: Edit[] = [];
  for (const [node, above] of nodesIn(program)) {
    if (!isFunction(node)) continue;
    const tests = [];
    const asked = askedBy(node, source);
    if (asked.length > 0) tests.push(`${PROBE}([${asked.join()}])`);
    const name = nameAt(node, above);
    if (name) {
      const bound = node.params.flatMap(bindings);
      const head = written.slice(node.start, node.body.start);
      const returnsText = /\)\s*:\s*(Promise<\s*)?string\s*>?\s*(=>)?\s*\(?$/.test(head);
      const parameters = bound.map(([key]) => key);
      const id = functions.push({ name, file, line: node.loc?.start.line ?? 0, parameters, returnsText }) - 1;
      const values = bound.map(([key, variable]) => `${JSON.stringify(key)}:${variable}`);
      tests.push(`globalThis.__sturdy?.isATool[${id}]&&__sturdy.enter(${id},{${values.join()}})`);
    }
    if (tests.length > 0) edits.push(...leaving(node, tests.join("||")));
  }
  return edits;
}

function leaving(node: FunctionNode, test: string): Edit[] {
  const { body } = node;
  if (body.type !== "BlockStatement") {
    return [
      [body.start, body.start, `${test}?__sturdy.value:(`],
      [body.end, body.end, ")"],
    ];
  }
  const directive = body.body.findLast((each) => "directive" in each);
  const start = directive?.end ?? body.start + 1;
  const leave = node.generator ? "{yield __sturdy.value;return}" : "return __sturdy.value;";
  return [[start, start, `${directive ? ";" : ""}if(${test})${leave}`]];
}

/** A tool's `execute` goes by the tool's name. */
function nameAt(node: FunctionNode, [parent, ...above]: AnyNode[]): string | undefined {
  if (parent && "kind" in parent && /^(get|set|constructor)$/.test(parent.kind)) return undefined;
  const name = nameOf(node.id) ?? nameGivenBy(parent) ?? (parent?.type === "CallExpression" && nameGivenBy(above[0]));
  const [definition, holder, outer] = above;
  if (name !== "execute" || definition?.type !== "ObjectExpression") return name || undefined;
  const own = definition.properties.find((each) => /^(name|id)$/.test(nameGivenBy(each) ?? ""));
  const written = own?.type === "Property" && own.value.type === "Literal" ? nameOf(own.value) : undefined;
  return written ?? nameGivenBy(holder?.type === "CallExpression" ? outer : holder) ?? name;
}

function nameGivenBy(node: AnyNode | undefined): string | undefined {
  if (node?.type === "VariableDeclarator") return nameOf(node.id);
  if (node?.type === "AssignmentExpression") {
    return nameOf(node.left.type === "MemberExpression" ? node.left.property : node.left);
  }
  return node && "key" in node && "computed" in node && !node.computed ? nameOf(node.key) : undefined;
}

/** For each value that a parameter brings: its name to the caller, and its variable. */
function bindings(pattern: AnyNode): [string, string][] {
  if (pattern.type === "AssignmentPattern") return bindings(pattern.left);
  if (pattern.type === "Identifier") return [[pattern.name, pattern.name]];
  if (pattern.type !== "ObjectPattern") return [];
  return pattern.properties.flatMap((each): [string, string][] => {
    if (each.type !== "Property") return [];
    const inner = each.value.type === "AssignmentPattern" ? each.value.left : each.value;
    const key = nameOf(each.key);
    return key ? [[key, inner.type === "Identifier" ? inner.name : "undefined"]] : [];
  });
}

/** If all that the function does may be to ask other agents: for each, its name or that of what runs it. */
function askedBy(node: FunctionNode, source: string): string[] {
  const asked = [];
  for (const [inner] of nodesIn(node.body)) {
    const deletes = inner.type === "UnaryExpression" && inner.operator === "delete";
    if (deletes || isFunction(inner) || CHANGES.test(inner.type)) return [];
    if (inner.type !== "CallExpression") continue;
    const callee = source.slice(inner.callee.start, inner.callee.end);
    const [, agent, runner] = /^(?:([\w$]+)\.(?:generate|stream)|(run|generateText))$/.exec(callee) ?? [];
    const first = inner.arguments[0];
    if (agent || runner) asked.push(agent ?? runner ?? "");
    else if (!HARMLESS_CALLS.test(callee)) return [];
    if (runner === "run" && first?.type === "Identifier") asked.push(first.name);
  }
  return asked;
}

/** The values that `askedBy` found in this function. Its body is not entered. */
export function probed(work: Foreign, hooks: { probe?: (values: unknown[]) => true }): unknown[] {
  const source = String(work);
  const program = source.includes(PROBE) ? (parsed(`(${source})`) ?? parsed(`({${source}})`)) : undefined;
  // A function with the probe has no other inside it.
  if (!program || [...nodesIn(program)].filter(([node]) => isFunction(node)).length !== 1) return [];
  let found: unknown[] = [];
  hooks.probe = (values) => {
    found = values;
    return true;
  };
  try {
    Promise.resolve(work({}, {}, {})).catch(() => undefined);
  } catch {
    // It refers to what has no value yet, or its parameters need more.
  }
  delete hooks.probe;
  return found;
}
