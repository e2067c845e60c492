// A runbook's command is verified only by its effect, and stops with its incident. The CLI's exit codes are true.
import { stillRunning } from '../../support/processes.ts';

export function* always(world, { incidents }) {
  for (const { id } of incidents.filter(({ step }) => step('wipe')?.state === 'verified'))
    yield { says: `the wipe of ${id} is verified`, but: !world.wipeOf(id).hasWiped && 'nothing was wiped' };
  for (const { id } of incidents.filter(({ step }) => step('wipe'))) {
    const { starts } = world.wipeOf(id);
    yield {
      says: `the wipe of ${id} is applied at most once`,
      but: starts > 1 && `it began ${starts} times`,
    };
  }
  for (const { line, code, output, mayExit } of world.commands.splice(0)) {
    yield {
      says: `\`firebreak ${line}\` exits ${code}: ${output}`,
      but: !mayExit.includes(code) && `it should exit ${mayExit.join(' or ')}`,
    };
  }
}

export async function* eventually(world) {
  for (const { id, isCancelled } of world.incidents.values()) {
    const { isHeld, pid } = world.wipeOf(id);
    if (!isCancelled || !isHeld) continue;
    yield { says: `${id} is cancelled`, but: stillRunning([pid]).length > 0 && 'its command still runs' };
    const [{ state }] = (await world.api(`incidents/${id}`)).steps;
    yield { says: `its wipe is ${state}`, but: state !== 'unknown' && 'it was cut off halfway' };
  }
}
