import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import vm from 'node:vm';
import { PACKAGE_ROOT } from '../../package-root.ts';
import { fromTypeScript, isTypeScript } from '../typescript-hooks.ts';

const FIREBREAK = ['src/', 'stubs/', 'dist/src/', 'dist/stubs/'].map(
  (folder) => pathToFileURL(join(PACKAGE_ROOT, folder)).href,
);
const require = createRequire(import.meta.url);

/** What stays the same from one copy of the modules to the next. */
const resolutions = new Map<string, { url: string; isOwn: boolean }>();
const sources = new Map<string, string | false>();
const packages = new Map<string, Promise<vm.Module>>();

/**
 * Imports a file as a new process would: it, and each file of the user's that it imports, runs again with variables of
 * its own. Packages are loaded once. Unlike a query on `import()`, this takes no trip to the hooks' thread, and
 * a copy that is done with is collected.
 */
export async function importAfresh(url: string): Promise<unknown> {
  for (const file of Object.keys(require.cache)) if (!isInstalled(file)) delete require.cache[file];
  return (await new Copy().evaluated({ url, isOwn: true })).namespace;
}

class Copy {
  readonly #modules = new Map<string, vm.Module>();
  /** Two graphs that share a module cannot be linked at once. */
  #linking: Promise<unknown> = Promise.resolve();

  async evaluated(target: { url: string; isOwn: boolean }, attributes: object = {}): Promise<vm.Module> {
    const module = await this.#moduleOf(target, attributes);
    const linked = this.#linking.then(() =>
      module.status === 'unlinked'
        ? module.link((specifier, parent, extra) =>
            this.#moduleOf(resolved(specifier, parent.identifier), extra.attributes),
          )
        : undefined,
    );
    this.#linking = linked.catch(() => {});
    await linked;
    await module.evaluate();
    return module;
  }

  #moduleOf(
    { url, isOwn }: { url: string; isOwn: boolean },
    attributes: object,
  ): vm.Module | Promise<vm.Module> {
    // A search patches Node's own modules, so each copy takes their exports as they are now.
    if (url.startsWith('node:'))
      return remembered(this.#modules, url, () => wrapped(url, commonJsExports(url)));
    if (!isOwn) return remembered(packages, url, () => importPackage(url, attributes));
    return remembered(this.#modules, url, () => {
      const source = remembered(sources, url, () => esmSourceOf(url));
      if (source === false) return wrapped(url, commonJsExports(url));
      return new vm.SourceTextModule(source, {
        identifier: url,
        initializeImportMeta(meta) {
          const filename = fileURLToPath(url);
          const resolve = (specifier: string): string => resolved(specifier, url).url;
          Object.assign(meta, { url, filename, dirname: dirname(filename), resolve });
        },
        importModuleDynamically: (specifier, _module, given) =>
          this.evaluated(resolved(specifier, url), given),
      });
    });
  }
}

function resolved(specifier: string, parent: string): { url: string; isOwn: boolean } {
  return remembered(resolutions, `${parent} ${specifier}`, () => {
    const url = import.meta.resolve(specifier, parent);
    // Node's own import says best that a file is missing.
    const isFile = url.startsWith('file:') && existsSync(new URL(url));
    return { url, isOwn: isFile && !isInstalled(url) && !FIREBREAK.some((folder) => url.startsWith(folder)) };
  });
}

function isInstalled(path: string): boolean {
  return /[/\\]node_modules[/\\]/.test(path);
}

/** False for JSON and for CommonJS, which `require` loads. */
function esmSourceOf(url: string): string | false {
  const file = fileURLToPath(url);
  if (/\.(json|cjs|node)$/.test(file)) return false;
  const text = readFileSync(file, 'utf8');
  if (!isTypeScript(file)) return (file.endsWith('.mjs') || !isScript(text)) && text;
  const code = fromTypeScript(text, file);
  // Node reads the source maps of what it evaluates, but not of `vm`'s modules. This has it map their stack traces.
  // oxlint-disable-next-line no-eval
  (0, eval)(`//# sourceURL=${url}\n${code.slice(code.lastIndexOf('//# sourceMappingURL='))}`);
  return code;
}

function isScript(text: string): boolean {
  try {
    return Boolean(vm.compileFunction(text));
  } catch {
    return false;
  }
}

function commonJsExports(url: string): object {
  const exported: unknown = require(url.startsWith('file:') ? fileURLToPath(url) : url);
  return { ...(url.endsWith('.json') ? {} : Object(exported)), default: exported };
}

async function importPackage(url: string, attributes: object): Promise<vm.Module> {
  const module = wrapped(url, await import(url, { with: { ...attributes } }));
  await module.link(() => module);
  await module.evaluate();
  return module;
}

function wrapped(identifier: string, exports: object): vm.Module {
  return new vm.SyntheticModule(
    Object.keys(exports),
    function () {
      for (const [name, value] of Object.entries(exports)) this.setExport(name, value);
    },
    { identifier },
  );
}

function remembered<T>(cache: Map<string, T>, key: string, make: () => T): T {
  const known = cache.get(key);
  if (known !== undefined) return known;
  const made = make();
  cache.set(key, made);
  return made;
}
