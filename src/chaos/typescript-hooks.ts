// Module hooks that let Node 20 import a scenario, and the agent behind it, as TypeScript.
import { readFile } from 'node:fs/promises';
import type { LoadHook, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';

const TYPESCRIPT = /\.m?ts$/;

/** Finds `./agent.ts` from `./agent.js` and `./agent` too, as the compiler does. */
export const resolve: ResolveHook = async (specifier, context, next) => {
  try {
    return await next(specifier, context);
  } catch (error) {
    if (!specifier.startsWith('.') || !TYPESCRIPT.test(context.parentURL ?? '')) throw error;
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
  if (!url.startsWith('file:') || !TYPESCRIPT.test(url)) return next(url, context);
  const filename = fileURLToPath(url);
  const { transform } = await import('@swc/core');
  const jsc = {
    parser: { syntax: 'typescript', decorators: true },
    target: 'es2022',
    experimental: { keepImportAttributes: true },
  } as const;
  const options = { filename, swcrc: false, sourceMaps: 'inline', jsc } as const;
  const { code } = await transform(await readFile(filename, 'utf8'), options).catch((error: unknown) => {
    const [, line = 1] = /:(\d+):\d+\]/.exec(String(error)) ?? [];
    throw new SyntaxError(`${filename}:${line} is not valid TypeScript. Run tsc on it.`);
  });
  return { format: 'module', source: code, shortCircuit: true };
};
