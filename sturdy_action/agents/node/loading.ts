/** Loads the project as a bundler or `tsx` would: TypeScript, imports without an ending, and `paths`. */

import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createRequire, isBuiltin, registerHooks, type ResolveFnOutput, stripTypeScriptTypes } from "node:module";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";
import type { Json } from "./channel.ts";
import { firstStatements } from "./functions.ts";
import { withSeams } from "./seams.ts";
import { type AnyNode, type Edit, edited, nodesIn, parsed, type Program } from "./syntax.ts";

const OURS = new URL(".", import.meta.url).href;
const INSTALLED = /[/\\]node_modules[/\\]/;
const ENDINGS = [".ts", ".js", ".mts", ".mjs", "/index.ts", "/index.js"];

const OF_COMMON_JS = {
  __dirname: "import.meta.dirname",
  __filename: "import.meta.filename",
  require: 'process.getBuiltinModule("module").createRequire(import.meta.url)',
};

export interface Project {
  /** The file of the agent. Our own imports of its framework are resolved from there. */
  entry: string;
  /** On the base's side: the checkout, which has the packages, and the base's copy of it. */
  basePaths: [checkout: string, copy: string] | null;
  /** Is told of each file that is read or looked for. */
  note: (path: string) => void;
  /** Is told once a file has been read, and before it runs. */
  onLoad: () => void;
}

export function install(project: Project): void {
  registerHooks({
    resolve(specifier, context, next) {
      if (isBuiltin(specifier)) return next(specifier, context);
      const parentURL = context.parentURL?.startsWith(OURS) ? pathToFileURL(project.entry).href : context.parentURL;
      const attempt = (each: string, from = parentURL) => next(each, { ...context, parentURL: from });
      return onItsOwnSide(resolved(specifier, parentURL, attempt, project), project);
    },
    load(url, context, next) {
      if (!url.startsWith("file:") || url.startsWith(OURS)) return next(url, context);
      const path = fileURLToPath(url);
      if (INSTALLED.test(path)) return withSeams(url, next(url, context));
      project.note(path);
      if (path.endsWith(".json") && !context.importAttributes?.type && ![...context.conditions].includes("require")) {
        return { format: "module", source: `export default ${readFileSync(path, "utf8")}`, shortCircuit: true };
      }
      const loaded = /\.[cm]?[jt]s$/.test(path) ? rewritten(path) : undefined;
      project.onLoad();
      return loaded ?? next(url, context);
    },
  });
}

type Attempt = (specifier: string, from?: string) => ResolveFnOutput;

function resolved(specifier: string, parent: string | undefined, attempt: Attempt, project: Project): ResolveFnOutput {
  try {
    return attempt(specifier);
  } catch (error) {
    if (!parent?.startsWith("file:") || INSTALLED.test(parent)) throw error;
    const importer = fileURLToPath(parent);
    const stems = /^\.\.?(\/|$)/.test(specifier) ? [resolve(importer, "..", specifier)] : aliased(specifier, importer);
    const paths = stems.flatMap((stem) => [stem.replace(/\.([cm]?)js$/, ".$1ts"), ...ENDINGS.map((end) => stem + end)]);
    const found = paths.find((path) => /\.([cm]?[jt]s|json)$/.test(path) && existsSync(path));
    if (found) return { url: pathToFileURL(realpathSync(found)).href, shortCircuit: true };
    if (!project.basePaths || specifier.startsWith(".")) throw error;
    const [checkout, copy] = project.basePaths;
    const twin = moved(importer, copy, checkout);
    return { url: pathToFileURL(packageFrom(specifier, twin, attempt)).href, shortCircuit: true };
  }
}

function packageFrom(specifier: string, importer: string, attempt: Attempt): string {
  try {
    return fileURLToPath(attempt(specifier, pathToFileURL(importer).href).url);
  } catch {
    return createRequire(importer).resolve(specifier); // `require` takes no other parent
  }
}

/** A workspace's package is a link into the checkout, whose code is not the base's. */
function onItsOwnSide(found: ResolveFnOutput, { basePaths }: Project): ResolveFnOutput {
  if (!basePaths || !found.url.startsWith("file:") || INSTALLED.test(found.url)) return found;
  const [checkout, copy] = basePaths;
  const path = fileURLToPath(found.url);
  if (!path.startsWith(checkout + sep) || path.startsWith(copy + sep)) return found;
  return { ...found, url: pathToFileURL(moved(path, checkout, copy)).href };
}

function moved(path: string, from: string, to: string): string {
  return join(to, relative(from, path));
}

/** Where the nearest `tsconfig.json` sends a specifier such as `@/lib/tools`. */
function aliased(specifier: string, importer: string): string[] {
  let folder = dirname(importer);
  while (!existsSync(join(folder, "tsconfig.json")) && folder !== dirname(folder)) folder = dirname(folder);
  const { options, base } = pathOptions(join(folder, "tsconfig.json"));
  const stems = Object.entries<string[]>(options?.paths ?? {}).flatMap(([pattern, targets]) => {
    const [before = "", after] = pattern.split("*");
    const fits = after === undefined ? specifier === before : specifier.startsWith(before) && specifier.endsWith(after);
    const middle = specifier.slice(before.length, specifier.length - (after?.length ?? 0));
    return fits
      ? targets.map((target) =>
          resolve(
            base,
            target.replace("*", () => middle),
          ),
        )
      : [];
  });
  return options?.baseUrl ? [...stems, resolve(base, specifier)] : stems;
}

/** The first `compilerOptions` with `paths` or a `baseUrl`, in this file or in those of the project that it extends. */
function pathOptions(file: string, depth = 0): { options?: Json; base: string } {
  // It may have comments and trailing commas.
  const config = existsSync(file) && depth < 10 ? runInNewContext(`(${readFileSync(file, "utf8")}\n)`) : {};
  const options = config.compilerOptions;
  const extended = [config.extends ?? []].flat().findLast((each: string) => each.startsWith("."));
  if (options?.paths || options?.baseUrl || !extended)
    return { options, base: resolve(file, "..", options?.baseUrl ?? ".") };
  return pathOptions(resolve(file, "..", extended.replace(/(\.json)?$/, ".json")), depth + 1);
}

function rewritten(path: string): { format: string; source: string; shortCircuit: true } | undefined {
  const written = readFileSync(path, "utf8");
  const isTypeScript = path.endsWith("ts");
  const source = isTypeScript ? withoutTypes(written, path) : written;
  const program = parsed(source);
  if (!program && isTypeScript)
    throw new SyntaxError(`${relative(".", path)} has what Node cannot run, such as a decorator`);
  if (!program) return undefined;
  const edits = firstStatements(program, source, source.length === written.length ? written : source, path);
  if (isTypeScript) edits.push(...withoutImportedTypes(program, source));
  const isAModule = /\.m[jt]s$/.test(path) || [...nodesIn(program)].some(isOnlyForModules);
  if (isAModule && isTypeScript) edits.push(...namesOfCommonJs(program, source));
  return { format: isAModule ? "module" : "commonjs", source: edited(source, edits), shortCircuit: true };
}

/** TypeScript may be compiled to CommonJS, and then has these beside its `import`s. */
function namesOfCommonJs(program: Program, source: string): Edit[] {
  const nodes = [...nodesIn(program)];
  const isUsed = (name: string) => nodes.some(([node]) => node.type === "Identifier" && node.name === name);
  const isDeclared = (name: string) => new RegExp(`(const|let|var|function)\\s+${name}\\b`).test(source);
  const lacking = Object.entries(OF_COMMON_JS).filter(([name]) => isUsed(name) && !isDeclared(name));
  const start = program.body[0]?.start ?? 0;
  return lacking.map(([name, value]) => [start, start, `const ${name}=${value};`]);
}

function isOnlyForModules([node, above]: [AnyNode, AnyNode[]]): boolean {
  const isAtTheTop = above.at(-1)?.type === "Program" && !above.some((each) => /Function/.test(each.type));
  if (node.type === "MetaProperty") return node.meta.name === "import";
  return /^(Import|Export\w+)Declaration$/.test(node.type) || (node.type === "AwaitExpression" && isAtTheTop);
}

function withoutTypes(source: string, path: string): string {
  try {
    return stripTypeScriptTypes(source);
  } catch (error) {
    try {
      return stripTypeScriptTypes(source, { mode: "transform" }); // for an `enum`; Node 26 has no such mode
    } catch {
      throw new SyntaxError(`${relative(".", path)}: ${(error as Error).message}`);
    }
  }
}

/** TypeScript drops an import that only names types, whether or not it says `type`. Node would look for them. */
function withoutImportedTypes(program: Program, source: string): Edit[] {
  const rest = program.body.filter((each) => each.type !== "ImportDeclaration").flatMap((each) => [...nodesIn(each)]);
  const used = new Set(rest.map(([node]) => (node.type === "Identifier" ? node.name : "")));
  return program.body.flatMap((each): Edit[] => {
    if (each.type !== "ImportDeclaration") return [];
    const unused = each.specifiers.filter((specifier) => !used.has(specifier.local.name));
    if (unused.length > 0 && unused.length === each.specifiers.length) {
      return [[each.start, each.end, source.slice(each.start, each.end).replace(/[^\n]/g, " ")]];
    }
    const named = unused.filter((specifier) => specifier.type === "ImportSpecifier");
    return named.map(({ start, end }) => [start, end + (/^\s*,/.exec(source.slice(end))?.[0].length ?? 0), ""]);
  });
}
