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
  /** The class or the object that holds it. */
  owner: string | undefined;
  /** It is a value in an object, which may as well hold a guard for each tool. */
  isInATable: boolean;
  returnsText: boolean;
  returnsAPromise: boolean;
}

/** The first statement names its function by its position here. */
export const functions: ProjectFunction[] = [];

const PROBE = "globalThis.__sturdy?.probe?.";
const HARMLESS_CALLS = /^(String|Number|JSON\.stringify|stepCountIs|isStepCount)$/;
/** Under these keys, a tool's definition holds its function. */
const HOLDS_THE_CODE = /^(execute|func|function|handler|run|invoke)$/;
const CHANGES = /^(Assignment|Update|New|TaggedTemplate|Import|Yield)Expression$|^(For|While|DoWhile)/;

/** `written` is the source before its types were taken out, if that has left all else in its place. */
export function firstStatements(program: AnyNode, source: string, written: string, file: string): Edit[] {
  const edits: Edit[] = [];
  for (const [node, above] of nodesIn(program)) {
    // Code may call such a tool before any framework has been given it.
    if (node.type === "ObjectExpression" && /tool(s|set)$/i.test(nameGivenBy(above[0]) ?? "")) {
      edits.push([node.start, node.start, "(globalThis.__sturdy?.takeTools??Object)("], [node.end, node.end, ")"]);
    }
    if (!isFunction(node)) continue;
    const tests = [];
    const asked = askedBy(node, source);
    if (asked.length > 0) tests.push(`${PROBE}([${asked.join()}])`);
    const name = nameAt(node, above);
    if (name && !isAPredicate(node)) {
      const bound = node.params.flatMap(bindings);
      const returns = /\)\s*:\s*([^)]*?)\s*(=>)?\s*\(?$/.exec(written.slice(node.start, node.body.start))?.[1] ?? "";
      const id = functions.length;
      functions.push({
        name,
        file,
        line: node.loc?.start.line ?? 0,
        parameters: bound.map(([key]) => key),
        owner: above[2]?.type === "ClassDeclaration" ? nameOf(above[2].id) : nameGivenBy(above[2]),
        isInATable: above[0]?.type === "Property" && nameOf(above[0].key) === name,
        returnsText: /^(string|Promise<\s*string\s*>)$/.test(returns),
        returnsAPromise: returns.startsWith("Promise<"),
      });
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

/** It only compares values, as a guard does. */
function isAPredicate({ body }: FunctionNode): boolean {
  const [only, second] = body.type === "BlockStatement" ? body.body : [];
  const value = only?.type === "ReturnStatement" && !second ? only.argument : body;
  const nodes = value ? [...nodesIn(value)].map(([node]) => node) : [];
  const isATest = nodes.slice(0, 2).some((node) => "operator" in node && /^(!|[!=]==?|[<>]=?)$/.test(node.operator));
  const decides = /^(Binary|Logical|Unary)Expression$/.test(value?.type ?? "");
  return isATest && decides && !nodes.some((node) => node.type === "CallExpression" || CHANGES.test(node.type));
}

/** The function in a tool's definition goes by the tool's name. */
function nameAt(node: FunctionNode, [parent, definition, holder, outer]: AnyNode[]): string | undefined {
  if (parent && "kind" in parent && /^(get|set|constructor)$/.test(parent.kind)) return undefined;
  if (parent?.type === "CallExpression") {
    // A wrapper such as `withRetry(...)` stands for its function. A method such as `list.some(...)` does not.
    const wrapper = nameOf(parent.callee);
    const written = wrapper === "tool" ? parent.arguments.map(nameWrittenIn).find(Boolean) : undefined;
    return written ?? nameOf(node.id) ?? (wrapper && nameGivenBy(definition));
  }
  const key = nameGivenBy(parent);
  if (!HOLDS_THE_CODE.test(key ?? "") || definition?.type !== "ObjectExpression") return nameOf(node.id) ?? key;
  return nameWrittenIn(definition) ?? nameGivenBy(holder?.type === "CallExpression" ? outer : holder) ?? key;
}

function nameWrittenIn(node: AnyNode): string | undefined {
  const own =
    node.type === "ObjectExpression" && node.properties.find((each) => /^(name|id)$/.test(nameGivenBy(each) ?? ""));
  const value = own && own.type === "Property" ? own.value : node;
  return value.type === "Literal" ? nameOf(value) : undefined;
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
