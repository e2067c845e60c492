// Runs an agent's command beside a gateway, and ends as it does: sidecar-main.js SETTINGS COMMAND...
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { loadProject } from '../config/project.ts';
import { CONFIG_FILE } from '../config/project-folder.ts';
import { GATEWAY_PORT } from '../config/upstreams.ts';
import { readYamlFile } from '../config/yaml-file.ts';
import { Calls } from './calls.ts';
import { startGateway } from './gateway.ts';
import { pathNamingReplay } from './replay.ts';
import { addressesOf, type SidecarSettings } from './sidecar.ts';

/** The providers' clients do not start without a key. */
const UNUSED_KEYS = { OPENAI_API_KEY: 'unused', ANTHROPIC_API_KEY: 'unused' };

const [encoded = '', program = '', ...args] = process.argv.slice(2);
const { agent, upstreams, workId, hasUsualPort, policyFile }: SidecarSettings = JSON.parse(
  Buffer.from(encoded, 'base64').toString(),
);
if (policyFile) process.env.FIREBREAK_PROJECT = projectWithPolicyOf(policyFile);

for (const upstream of Object.values(upstreams))
  upstream.url = process.env[upstream.stubEnv ?? ''] ?? upstream.url;
// The usual port may be a live gateway's. It is needed only by an agent that has that address built in.
const port =
  hasUsualPort || Object.values(upstreams).some((one) => !one.env && !one.stubEnv) ? GATEWAY_PORT : 0;
const gateway = await startGateway({
  agent,
  project: loadProject(),
  upstreams,
  workId,
  host: '127.0.0.1',
  port,
});
const env = {
  ...UNUSED_KEYS,
  ...process.env,
  ...addressesOf(upstreams, gateway.url),
  ...(Calls.isReplay() && { PATH: pathNamingReplay() }),
};

// Not through `startChild`: the two are one pod, so the agent stays in the group that a kill or a freeze is sent to.
const child = spawn(program, args, { env, stdio: 'inherit' });
// The agent gets that signal too, and needs its gateway until it has ended.
process.on('SIGTERM', () => {});
await once(child, 'exit');
await gateway.close();
process.exit(child.exitCode ?? 128 + constants.signals[child.signalCode ?? 'SIGKILL']);

/** Its key is the same in each pod of a search, and hides nothing, since a scenario's data is made up. */
function projectWithPolicyOf(file: string): string {
  const folder = mkdtempSync(join(process.env.EMPTY_DIR ?? tmpdir(), '.gateway-'));
  const config = { ...readYamlFile(file, z.looseObject({})), pseudonymKeys: [{ file: 'key' }] };
  writeFileSync(join(folder, CONFIG_FILE), JSON.stringify(config));
  writeFileSync(join(folder, 'key'), 'a-key-for-scenarios-and-nothing-else');
  return folder;
}
