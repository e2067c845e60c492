// Module hooks that let Node 20 import a scenario, and the agent behind it, as TypeScript.
import { readFile } from 'node:fs/promises';
import { createRequire, type LoadHook, type ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';

export function isTypeScript(file: string): boolean {
  return /\.m?ts$/.test(file);
}

/** Finds `./agent.ts` from `./agent.js` and `./agent` too, as the compiler does. */
export const resolve: ResolveHook = async (specifier, context, next) => {
  try {
    return await next(specifier, context);
  } catch (error) {
    if (!specifier.startsWith('.') || !isTypeScript(context.parentURL ?? '')) throw error;
    for (const meant of [
      specifier.replace(/\.(m?)js$/, '.$1ts'),
      `${specifier}.ts`,
      `${specifier}/index.ts`,
    ]) {
      const found = await Promise.resolve(next(meant, context)).catch(() => undefined);
      if (found) return found;
    }
    throw error;
  }
};

export const load: LoadHook = async (url, context, next) => {
  if (!url.startsWith('file:') || !isTypeScript(url)) return next(url, context);
  const filename = fileURLToPath(url);
  return {
    format: 'module',
    source: fromTypeScript(await readFile(filename, 'utf8'), filename),
    shortCircuit: true,
  };
};

/** An ES module with its source map. */
export function fromTypeScript(text: string, filename: string): string {
  const swc: typeof import('@swc/core') = createRequire(import.meta.url)('@swc/core');
  const jsc = {
    parser: { syntax: 'typescript', decorators: true },
    target: 'es2022',
    experimental: { keepImportAttributes: true },
  } as const;
  try {
    return swc.transformSync(text, { filename, swcrc: false, sourceMaps: 'inline', jsc }).code;
  } catch (error) {
    const [, line = 1] = /:(\d+):\d+\]/.exec(String(error)) ?? [];
    // The compiler's own message quotes the source.
    // oxlint-disable-next-line preserve-caught-error
    throw new SyntaxError(`${filename}:${line} is not valid TypeScript. Run tsc on it.`);
  }
}
