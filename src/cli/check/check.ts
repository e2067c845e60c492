import { join } from 'node:path';
import { shippedPlugins } from '../../builtins/index.ts';
import { loadScenarioFile } from '../../chaos/scenario-file.ts';
import { isModule } from '../../chaos/scenario-module.ts';
import { CONFIG_FILE, configFileOf } from '../../config/project-folder.ts';
import { loadProject } from '../../config/project.ts';
import { yamlFilesIn } from '../../config/shipped.ts';
import { checkAccess } from './access.ts';
import { DRILLS_FOLDER, loadDrill } from '../../drills/load-drill.ts';
import { InputError } from '../../errors.ts';
import { complaintsAbout } from '../../incidents/reversing/undoing.ts';
import { listRunbooks, pluginProblems } from '../../incidents/runbook-files.ts';
import { widePatterns } from '../../policy/wide-patterns.ts';
import { count, inert } from '../../wording.ts';
import { scenariosIn } from '../explore/scenario-files.ts';
import { EXIT, type JsonFlag, mark, print } from '../output.ts';
import { accessLines, verdictOf } from './connectors.ts';

export async function check(flags: JsonFlag & { live?: boolean }): Promise<void> {
  const project = loadProject();
  const plugins = await shippedPlugins(project).load();
  const runbooks = listRunbooks(project, plugins).filter(({ isShipped }) => !isShipped);
  const errors = [
    ...runbooks.flatMap(({ error }) => error?.message ?? []),
    ...(await pluginProblems(project, plugins)),
    ...Object.keys(project.config.tools).flatMap((tool) => complaintsAbout({ project, plugins }, tool)),
  ];
  const warnings = widePatterns(project.config).map(({ message }) => message);

  function readAll<T>(folder: string, read: (file: string) => T): T[] {
    return yamlFilesIn(join(project.root, folder)).flatMap((file) => {
      try {
        return [read(file)];
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        errors.push(error.message);
        return [];
      }
    });
  }

  const scenarios = readAll('scenarios', (file) => loadScenarioFile(file));
  const drills = readAll(DRILLS_FOLDER, (file) => loadDrill(project, file));
  if (errors.length > 0) throw new InputError([...new Set(errors)].join('\n'));

  const modules = scenariosIn(join(project.root, 'scenarios')).filter(isModule);
  const hasConfig = configFileOf(project) !== undefined;
  const read = { runbooks: runbooks.length, scenarios: scenarios.length, drills: drills.length };
  const hasRead = hasConfig || Object.values(read).some((amount) => amount > 0);
  if (!hasRead && modules.length === 0) {
    throw new InputError(
      `There is nothing to check: no ${CONFIG_FILE} in ${project.root} or above it, and no runbook, scenario or drill. Go to the project's folder, or start one with \`firebreak init\`.`,
    );
  }
  if (modules.length > 0) {
    warnings.push(
      `Not checked: ${count(modules.length, 'scenario module')}. Loading one runs it, so only \`explore\` does.`,
    );
  }
  warnings.push(...plugins.warnings({ live: flags.live ?? false }).map(inert));
  const connectors = flags.live ? await checkAccess(project, plugins) : undefined;
  print(flags, { ...read, warnings, connectors }, () => [
    ...warnings.map((warning) => `${mark('inconclusive')} ${warning}`),
    ...(hasRead ? [`${mark('pass')} ${soundness(hasConfig, read)}`] : []),
    ...(connectors ? accessLines(connectors) : []),
  ]);
  if (connectors) process.exitCode = EXIT[verdictOf(connectors)];
}

function soundness(
  hasConfig: boolean,
  { runbooks, scenarios, drills }: Record<'runbooks' | 'scenarios' | 'drills', number>,
): string {
  const files = `${count(runbooks, 'runbook')}, ${count(scenarios, 'scenario')} and ${count(drills, 'drill')}`;
  return hasConfig ? `The config, ${files} are sound.` : `${files} are sound. There is no ${CONFIG_FILE}.`;
}
