import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { Preview } from '../../incidents/plans.ts';
import type { Answer, Body } from '../../server/api-client.ts';
import { count } from '../../wording.ts';
import { useAddress } from '../api/address.ts';
import { api } from '../api/client.ts';
import { useLive, useWrite } from '../api/hooks.ts';
import { useSession } from '../api/session.ts';
import { Choices, Field, HoursField, hoursInMs, onValues, type Option } from '../parts/form.tsx';
import { pagePath } from '../parts/format.ts';
import { Empty, Page, Panel } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { Problem, WhyNot } from '../parts/problem.tsx';
import { bad, busy, Status, warn } from '../parts/status.tsx';
import { Sentence } from '../parts/text.tsx';

type Listed = Answer<'GET runbooks'>['runbooks'][number];
type RunRequest = Body<'POST incidents'>;

/** No input can have this name. */
const SINCE = '-since';
/** No runbook's name starts with this. */
const BROKEN = '-';
const EVERY_MS = 10_000;

export function Start(): ReactNode {
  const listing = useLive('GET runbooks', {}, EVERY_MS);
  const [address, change] = useAddress();
  const runbook = listing.data?.runbooks.find(({ name }) => name === address.runbook);
  return (
    <Page title="Start" about="Nothing changes until you have read the plan and started it.">
      <div className="split start">
        <div className="panel padded">
          <Loaded reading={listing} what="runbooks">
            {({ runbooks, broken }) => (
              <Choices
                legend="Runbook"
                name="runbook"
                initial={address.runbook}
                onChange={(name) => change({ runbook: name })}
                options={[
                  ...runbooks.map(({ name, description }): Option => [name, name, description]),
                  ...broken.map(({ name }): Option => [BROKEN + name, name]),
                ]}
                whyNot={(value) => broken.find(({ name }) => BROKEN + name === value)?.reason}
              />
            )}
          </Loaded>
        </div>
        {runbook ? (
          <Launch key={runbook.name} runbook={runbook} />
        ) : (
          <div className="panel">
            <Empty title="Pick a runbook">Its inputs and its plan appear here.</Empty>
          </div>
        )}
      </div>
    </Page>
  );
}

function Launch({ runbook }: { runbook: Listed }): ReactNode {
  const { agents, mayNot } = useSession();
  const plan = useMutation({
    mutationFn: (request: RunRequest) => api('POST plans', { body: request }),
  });
  const readPlan = onValues(({ [SINCE]: hours, ...inputs }) =>
    plan.mutate({
      runbook: runbook.name,
      inputs,
      sinceMs: hours ? hoursInMs(hours) : undefined,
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
                isList={input.many}
                suggestions={name === 'agent' ? agents : undefined}
              />
            ))}
            <HoursField name={SINCE} label="Hours to look back" hint="Leave it empty for the runbook’s own" />
          </div>
          <Problem error={plan.error} />
          <div className="line">
            <button className={plan.isSuccess ? undefined : 'primary'} disabled={mayNot.act !== null}>
              Read the plan
            </button>
            <WhyNot reasons={[mayNot.act]} />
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
  const start = useWrite(() => api('POST incidents', { body: request }));
  return (
    <Panel title="Plan" note={count(steps.length, 'step')}>
      <ol className="divided plan">
        {steps.map(({ id, title, owner, approval, plan, error }) => (
          <li key={id}>
            <div className="line">
              <strong className="grow">{title}</strong>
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
          <button
            className="primary"
            aria-disabled={start.isPending}
            onClick={() => start.send(undefined, ({ id }) => navigate(pagePath`/incidents/${id}`))}
          >
            {joins ? 'Join the incident' : 'Start the incident'}
          </button>
        </div>
      </footer>
    </Panel>
  );
}
