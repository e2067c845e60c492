import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useId, useState } from 'react';
import { useLocation } from 'wouter';
import type { Preview } from '../../incidents/plans.ts';
import type { Answer, Body } from '../../server/api-client.ts';
import { UNIT_MS } from '../../time.ts';
import { count } from '../../wording.ts';
import { api } from '../api/client.ts';
import { useAgents, useRead } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Choices, Field, onValues } from '../parts/form.tsx';
import { pagePath } from '../parts/format.ts';
import { Empty, Loaded, Page, Panel, Problem } from '../parts/page.tsx';
import { bad, busy, Status, warn } from '../parts/status.tsx';
import { Sentence } from '../parts/text.tsx';

type Listed = Answer<'GET runbooks'>['runbooks'][number];
type RunRequest = Body<'POST incidents'>;

/** No input can have this name. */
const SINCE = '-since';

export function Start(): ReactNode {
  const { mayAct, role } = useSession();
  const listing = useRead('GET runbooks', {});
  const [picked, pick] = useState<string>();
  const runbook = listing.data?.runbooks.find(({ name }) => name === picked);
  return (
    <Page title="Start" about="Nothing changes until you have read the plan and started it.">
      <div className="split start">
        <div className="panel padded">
          <Loaded query={listing} what="runbooks">
            {({ runbooks }) => (
              <Choices
                legend="Runbook"
                name="runbook"
                onChange={pick}
                options={runbooks.map(({ name, description }) => [name, name, description])}
              />
            )}
          </Loaded>
        </div>
        {mayAct && runbook ? (
          <Launch key={runbook.name} runbook={runbook} />
        ) : (
          <div className="panel">
            {mayAct ? (
              <Empty title="Pick a runbook">Its inputs and its plan appear here.</Empty>
            ) : (
              <Empty title={`A ${role} cannot start an incident`}>
                Ask an administrator for a responder’s token.
              </Empty>
            )}
          </div>
        )}
      </div>
    </Page>
  );
}

function Launch({ runbook }: { runbook: Listed }): ReactNode {
  const agents = useAgents().data?.agents ?? [];
  const agentList = useId();
  const plan = useMutation({
    mutationFn: (request: RunRequest) => api('POST plans', { body: request }),
  });
  const readPlan = onValues(({ [SINCE]: hours, ...inputs }) =>
    plan.mutate({
      runbook: runbook.name,
      inputs,
      sinceMs: hours ? Math.round(Number(hours) * UNIT_MS.h) : undefined,
    }),
  );
  return (
    <div className="column">
      <Panel title="Inputs">
        {/* A plan is of the inputs as they were, so a change takes it away. */}
        <form className="padded stack" onSubmit={readPlan} onChange={() => plan.reset()}>
          <div className="fields">
            {Object.entries(runbook.inputs).map(([name, input]) => (
              <Field
                key={name}
                name={name}
                label={input.default === undefined ? `${name} (required)` : name}
                hint={input.description}
                defaultValue={input.default}
                required={input.default === undefined}
                list={name === 'agent' ? agentList : undefined}
              />
            ))}
            <Field
              name={SINCE}
              label="Hours to look back"
              hint="Leave it empty for the runbook’s own"
              type="number"
              min={0}
              step="any"
            />
          </div>
          <datalist id={agentList}>
            {agents.map(({ name }) => (
              <option key={name} value={name} />
            ))}
          </datalist>
          <Problem error={plan.error} />
          <div className="line">
            <button className={plan.isSuccess ? undefined : 'primary'}>Read the plan</button>
            <span role="status">{plan.isPending && <Status look={busy('Reading the live systems…')} />}</span>
          </div>
        </form>
      </Panel>
      {plan.isSuccess && <Plan {...plan.data} request={plan.variables} />}
    </div>
  );
}

function Plan({ steps, joins, request }: Preview & { request: RunRequest }): ReactNode {
  const [, navigate] = useLocation();
  const start = useMutation({
    mutationFn: () => api('POST incidents', { body: request }),
    onSuccess: ({ id }) => navigate(pagePath`/incidents/${id}`),
  });
  return (
    <Panel title="Plan" note={count(steps.length, 'step')}>
      <ol className="divided plan">
        {steps.map(({ id, owner, approval, plan, error }) => (
          <li key={id}>
            <div className="line">
              <strong className="grow">{id}</strong>
              {error && <Status look={bad('Cannot plan yet')} />}
              {approval !== 'none' && (
                <Status
                  look={warn(approval === 'owner' ? 'Needs approval' : 'Needs a second person', 'clock')}
                />
              )}
              <span className="tag">{owner}</span>
            </div>
            <p className="muted">
              <Sentence>{plan ?? error ?? ''}</Sentence>
            </p>
          </li>
        ))}
      </ol>
      <footer className="stack">
        <Problem error={start.error} />
        <div className="line">
          <span className="muted grow">
            {joins
              ? `${joins} is open with the same runbook and inputs, so none of this runs anew.`
              : 'Steps that need no approval run at once.'}
          </span>
          <button className="primary" disabled={start.isPending} onClick={() => start.mutate()}>
            {joins ? 'Join the incident' : 'Start the incident'}
          </button>
        </div>
      </footer>
    </Panel>
  );
}
