import { dirname, relative } from 'node:path';
import type { Plugin } from 'rolldown';
import ts from 'typescript';

const ZOD = /^.*\/node_modules\/zod\//;

/**
 * Writes the declarations of the entries, and of all that they import, under `types/`. Some are inferred from zod's
 * schemas, so zod's declarations go with them: to depend on zod for them would install 8 MB.
 */
export function types(root: string, entries: string[]): Plugin {
  return {
    name: 'types',
    generateBundle() {
      const write = (path: string, text: string): void => {
        const zod = relative(dirname(path), 'zod/index.cjs');
        const source = text.replaceAll(/(?<=from |import\()['"]zod['"]/g, `'${zod}'`);
        this.emitFile({ type: 'asset', fileName: `types/${path}`, source });
      };
      const { config } = ts.readConfigFile(`${root}/tsconfig.json`, (file) => ts.sys.readFile(file));
      const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);
      const program = ts.createProgram(entries, {
        ...options,
        outDir: root,
        incremental: false,
        emitDeclarationOnly: true,
        noCheck: true,
      });
      program.emit(undefined, (file, text) => write(relative(root, file), text));
      for (const { fileName, text } of program.getSourceFiles())
        if (ZOD.test(fileName)) write(fileName.replace(ZOD, 'zod/'), text);
    },
  };
}
