import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { count } from '../../wording.ts';
import { useLive } from '../api/hooks.ts';
import { Select } from '../parts/form.tsx';
import { moment, pagePath } from '../parts/format.ts';
import { Empty, Page } from '../parts/page.tsx';
import { Loaded } from '../parts/reading.tsx';
import { Cases } from './cases.tsx';
import { Night } from './night.tsx';

const EVERY_MS = 30_000;

/** @param id Left out, the newest night is shown. */
export function Nightly({ id }: { id: string | undefined }): ReactNode {
  const listing = useLive('GET nights', {}, EVERY_MS);
  const [, navigate] = useLocation();
  const nights = listing.data?.nights ?? [];
  const shown = id ?? nights[0]?.id;
  return (
    <Page
      title="Nightly"
      about="What the fault search found. A finding that a reviewer confirms as a case joins the next dataset."
      actions={
        nights.length > 1 && (
          <Select
            label="Night"
            value={shown}
            onChange={({ target }) => navigate(pagePath`/nightly/${target.value}`)}
            options={nights.map((night) => [
              night.id,
              `${moment(night.publishedAt)}: ${night.verdict}, ${count(night.findingCount, 'finding')}`,
            ])}
          />
        )
      }
    >
      <Loaded reading={listing} what="nights">
        {() =>
          shown ? (
            <Night key={shown} id={shown} />
          ) : (
            <div className="panel">
              <Empty title="No night has been published">
                Have your nightly job run <code>firebreak nightly --publish</code>.
              </Empty>
            </div>
          )
        }
      </Loaded>
      <Cases />
    </Page>
  );
}
