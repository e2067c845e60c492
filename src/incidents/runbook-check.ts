import { choose, notOneOf, type Parsed, type Problem, problem } from '../config/problems.ts';
import type { Project } from '../config/project.ts';
import { mapText } from '../data.ts';
import { declared } from '../names.ts';
import type { Action } from '../plugin/action.ts';
import type { Plugins } from '../plugin/registry.ts';
import { validate, validateNow } from '../plugin/schemas.ts';
import { ancestorsOf, type Runbook, type Step } from './runbook.ts';
import { foreignReferenceIn, referencesIn } from '../template.ts';

/** Finds all that is wrong with a runbook and can be known before it runs. */
export function checkRunbook(runbook: Runbook, project: Project, plugins: Plugins): Problem[] {
  const graph = runbook.steps.flatMap((step, index) => graphProblems(runbook.steps, step, ['steps', index]));
  return [
    ...triggerProblems(runbook),
    ...graph,
    ...runbook.steps.flatMap((step, index) => [
      ...stepProblems(runbook, step, ['steps', index], project),
      ...actionProblems(step, ['steps', index], project, plugins),
      ...(graph.length === 0 && plugins.isShippedAction(step.action)
        ? orderProblems(runbook.steps, step, ['steps', index], plugins)
        : []),
    ]),
  ];
}

function triggerProblems({ triggers, inputs }: Runbook): Problem[] {
  return triggers.flatMap((trigger, index) => [
    ...Object.entries(trigger.inputs).flatMap(([name, template]) => {
      const path = ['triggers', index, 'inputs', name];
      if (!declared(inputs, name)) return [problem(path, notOneOf('input', name, Object.keys(inputs)))];
      const isSound = referencesIn(template).every((reference) => /^(labels|annotations)\./.test(reference));
      return isSound
        ? spellingProblems(template, ['labels', 'annotations'], path)
        : [problem(path, 'can refer only to $(labels.NAME) and $(annotations.NAME)')];
    }),
    ...Object.entries(inputs)
      .filter(([name, input]) => input.default === undefined && declared(trigger.inputs, name) === undefined)
      .map(([name]) =>
        problem(['triggers', index], `gives no value for the input "${name}", which has no default`),
      ),
  ]);
}

function spellingProblems(text: string, scopes: string[], path: PropertyKey[]): Problem[] {
  const meant = foreignReferenceIn(text, scopes);
  return meant
    ? [problem(path, `has a reference in braces, which would stay as text. Write $(${meant})`)]
    : [];
}

function graphProblems(steps: Step[], step: Step, path: PropertyKey[]): Problem[] {
  const ids = steps.map(({ id }) => id);
  if (steps.find(({ id }) => id === step.id) !== step) {
    return [problem([...path, 'id'], `repeats "${step.id}". Give each step an id of its own`)];
  }
  const unknown = step.needs.filter((need) => !ids.includes(need));
  if (unknown.length > 0)
    return unknown.map((need) => problem([...path, 'needs'], notOneOf('step', need, ids)));
  const ancestors = ancestorsOf(steps, step);
  const cycle = steps.filter((other) => ancestors.has(other.id) && ancestorsOf(steps, other).has(step.id));
  if (cycle[0] !== step) return [];
  const names = cycle.map(({ id }) => id).join(', ');
  return [
    problem(
      [...path, 'needs'],
      `makes a cycle of ${names}. A step with no \`needs\` follows the one above it`,
    ),
  ];
}

function stepProblems({ inputs }: Runbook, step: Step, path: PropertyKey[], project: Project): Problem[] {
  const problems: Problem[] = [];
  const { teams } = project.config;
  if (!declared(teams, step.owner)) {
    problems.push(problem([...path, 'owner'], notOneOf('team', step.owner, Object.keys(teams))));
  }
  const known = ['incident.id', ...Object.keys(inputs).map((name) => `inputs.${name}`)];
  mapText(step.with, (text, inner) => {
    problems.push(...spellingProblems(text, ['inputs', 'incident'], [...path, 'with', ...inner]));
    for (const reference of referencesIn(text).filter((name) => !known.includes(name))) {
      problems.push(problem([...path, 'with', ...inner], notOneOf('reference', reference, known)));
    }
  });
  return problems;
}

/** A plug-in's steps are left to `pluginStepProblems`, so that no plug-in can keep a runbook from placing its halt. */
function actionProblems(step: Step, path: PropertyKey[], project: Project, plugins: Plugins): Problem[] {
  if (!plugins.isShippedAction(step.action))
    return project.config.plugins.length > 0 ? [] : [unknownAction(step, path, plugins)];
  const action = plugins.action(step.action);
  const args = action.args && validateNow(action.args, step.with, [...path, 'with']);
  return args?.ok ? complaintsOf(action, args.value, path, project, plugins) : (args?.problems ?? []);
}

/** What is wrong with a step whose action is not a shipped one. It fails that step, and no other. */
export async function pluginStepProblems(
  { steps }: Runbook,
  step: Step,
  project: Project,
  plugins: Plugins,
): Promise<Problem[]> {
  if (plugins.isShippedAction(step.action)) return [];
  const path = ['steps', steps.findIndex(({ id }) => id === step.id)];
  if (!plugins.actionNames.includes(step.action)) return [unknownAction(step, path, plugins)];
  const action = plugins.action(step.action);
  const args: Parsed<unknown> = action.args
    ? await validate(action.args, step.with, [...path, 'with'])
    : { ok: true, value: step.with };
  return [
    ...orderProblems(steps, step, path, plugins),
    ...(args.ok
      ? complaintsOf(action, args.value, path, project, plugins)
      : args.problems.filter((one) => !awaitsInput(one, step, path))),
  ];
}

/** A value with a reference in it is judged once it has been filled in. */
function awaitsInput({ path, message }: Problem, step: Step, stepPath: PropertyKey[]): boolean {
  const value = path.slice(stepPath.length).reduce<unknown>((outer, key) => Object(outer)[key], step);
  return referencesIn(JSON.stringify(value) ?? '').length > 0 && !message.includes('is not a known key');
}

function unknownAction(step: Step, path: PropertyKey[], plugins: Plugins): Problem {
  return problem([...path, 'action'], choose(step.action, plugins.actionNames));
}

function complaintsOf(
  action: Action,
  args: unknown,
  path: PropertyKey[],
  { root }: Project,
  plugins: Plugins,
): Problem[] {
  const complaints = action.check?.(args, { root, connectors: (kind) => plugins.connectorNames(kind) }) ?? [];
  return complaints.map(([key, complaint]) => problem([...path, 'with', ...(key ? [key] : [])], complaint));
}

function orderProblems(steps: Step[], step: Step, path: PropertyKey[], plugins: Plugins): Problem[] {
  const ancestors = ancestorsOf(steps, step);
  const { contains, follows = [], requires } = plugins.action(step.action);
  if (contains) {
    // A plug-in's halt may follow a shipped one, and never the reverse.
    const isHalt = (action: string): boolean =>
      action === step.action || (plugins.isShippedAction(action) && plugins.action(action).contains === true);
    const delay = steps.find(({ id, action }) => ancestors.has(id) && !isHalt(action));
    if (delay)
      return [problem(path, `makes a halt wait for "${delay.id}". Put it first, or give it \`needs: []\``)];
    return step.approval === 'none'
      ? []
      : [problem([...path, 'approval'], 'makes a halt wait for a person. Remove it')];
  }
  if (requires && !steps.some(({ action }) => action === requires)) {
    return [problem(path, `is out of order: ${step.action} needs a ${requires} step before it. Add one`)];
  }
  return steps
    .filter((other) => follows.includes(other.action) && !ancestors.has(other.id))
    .filter((other) => other.with.agent === step.with.agent)
    .map((other) =>
      problem(
        path,
        `is out of order: ${step.action} must come after "${other.id}" (${other.action}). Add that to its \`needs\``,
      ),
    );
}
