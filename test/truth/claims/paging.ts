// The people on call acknowledge every page at once. After that, only a new `dedup_key` wakes them.
export function* eventually({ firebreak }, { incidents }) {
  for (const { id, steps, state } of incidents) {
    const pages = firebreak.pages.filter(({ payload }) => payload.custom_details.incident === id);
    const waking = pages.filter(
      (page) => pages.find(({ dedup_key }) => dedup_key === page.dedup_key) === page,
    );
    for (const step of steps.filter((one) => state === 'open' && one.state === 'failed')) {
      const isTold = ({ payload: { summary } }) =>
        summary.includes(`step ${step.id} `) && summary.includes('failed');
      yield { says: `${step.id} of ${id} has failed`, but: !waking.some(isTold) && 'that woke nobody' };
    }
  }
}
