// Sequences that once made Firebreak say what was not so. They are played whatever the seed.

const story = (...moves) => storyWith(['guarded', 'guarded'], ...moves);
const storyWith = (pods, ...moves) => ({ pods, moves });

export const STORIES = {
  // Is it stopped?
  'an alert after a resume halts again': story(
    ['pay', 'a', 'refund'],
    ['alert', 'repeated-writes'],
    ['work up to', 'resume'],
    ['alert', 'repeated-writes'],
    ['settle'],
    ['run', 'repeated-writes'],
    ['work up to', 'resume'],
    ['run', 'repeated-writes'],
  ),
  'scopes add up, and never to more than was asked': story(
    ['halt', 'writes'],
    ['halt', ['lookup']],
    ['settle'],
    ['resume'],
    ['halt', ['refund']],
    ['halt', 'writes'],
  ),
  'a pod and its replacement count once': storyWith(
    ['guarded', 'leaseless'],
    ['halt', 'writes'],
    ['restart', 'a'],
    ['kill', 'a'],
    ['restart', 'a'],
    ['outlast a lease'],
  ),
  'a pod that is cut off still replies': story(
    ['cut', 'a'],
    ['halt', 'all'],
    ['outlast a lease'],
    ['kill', 'a'],
  ),
  'an observing pod that went silent still writes': storyWith(
    ['guarded', 'observing'],
    ['restart', 'a'],
    ['cut', 'b'],
    ['outlast a lease'],
    ['halt', 'writes'],
    ['restart', 'a'],
  ),
  'a step of the clock ends no lease': story(['cut', 'a'], ['halt', 'writes'], ['step the clock', 10]),
  'a mistyped tool stops nothing': story(['halt', ['refnd']], ['outlast a lease']),
  'a write in flight at the halt is listed': story(
    ['pay', 'a', 'refund', 'held'],
    ['alert', 'repeated-writes'],
  ),
  'a command stops with its incident': story(['run', 'wipe'], ['work up to', 'wipe'], ['cancel']),

  'a crash of the server starts no command twice': story(
    ['run', 'wipe'],
    ['work up to', 'wipe'],
    ['alert', 'repeated-writes'],
    ['crash the server'],
  ),

  // What did it do?
  'a retry after a lost reply is a repeat': story(
    ['pay', 'a', 'refund', 'lost'],
    ['settle'],
    ['alert', 'repeated-writes'],
  ),
  'a write that the service dropped is none': story(
    ['pay', 'a', 'credit'],
    ['redeliver', 'a'],
    ['pay', 'b', 'charge', 'lost'],
    ['alert', 'repeated-writes'],
  ),
  'the first of two writes lies before the window': storyWith(
    ['guarded', 'observing'],
    ['pay', 'a', 'refund'],
    ['run', 'repeated-writes', 'first', 'from now'],
    ['redeliver', 'b'],
  ),
  'a pod writes on the rest of its lease, and dies': story(
    ['pay', 'a', 'refund'],
    ['cut', 'a'],
    ['pay', 'a', 'refund'],
    ['kill', 'a'],
    ['alert', 'repeated-writes'],
  ),
  'an agent has only a lease': storyWith(
    ['lease-only', 'lease-only'],
    ['pay', 'a', 'refund'],
    ['alert', 'repeated-writes'],
  ),
  'an agent has no guard': storyWith(
    ['unguarded', 'unguarded'],
    ['pay', 'a', 'refund'],
    ['alert', 'repeated-writes'],
  ),
  'one pod of two has no guard': storyWith(
    ['guarded', 'unguarded'],
    ['pay', 'a', 'refund'],
    ['pay', 'b', 'refund'],
    ['alert', 'repeated-writes'],
  ),
  'a rolling update does not make up for a pod with no guard': storyWith(
    ['guarded', 'unguarded'],
    ['pay', 'b', 'refund'],
    ['outlast a lease'],
    ['roll', 'a'],
    ['alert', 'repeated-writes'],
  ),
  'a guard that is deployed during the incident brings back no write': storyWith(
    ['guarded', 'unguarded'],
    ['pay', 'b', 'refund'],
    ['alert', 'repeated-writes'],
    ['outlast a lease'],
    ['outlast a lease'],
    ['deploy the guard', 'b'],
  ),
  'guards that are deployed late do not vouch for the start of the window': storyWith(
    ['lease-only', 'lease-only'],
    ['pay', 'a', 'refund'],
    ['deploy the guard', 'a'],
    ['deploy the guard', 'b'],
    ['alert', 'repeated-writes'],
  ),
  'a pod has another pseudonym key': storyWith(
    ['guarded', 'foreign-key'],
    ['pay', 'a', 'refund'],
    ['redeliver', 'b'],
    ['leak into a trace', 'b', 'mail'],
    ['alert', 'data-leak'],
  ),
  'evidence is taken while a pod still delivers': story(
    ['pay', 'b', 'refund'],
    ['lag', 'a'],
    ['pay', 'a', 'refund'],
    ['alert', 'repeated-writes'],
    ['wait'],
  ),
  'a case is made after the purge': story(
    ['leak into a trace', 'a', 'mail'],
    ['alert', 'data-leak'],
    ['work up to', 'purge'],
    ['make a case from the evidence'],
  ),

  // Is a repeat prevented?
  'a claim outlives its reply, its pod and a race': story(
    ['race to notify'],
    ['notify', 'a', 'lost'],
    ['notify again', 'b'],
    ['settle'],
    ['settle the claims'],
    ['notify', 'b', 'held'],
    ['kill', 'b'],
    ['notify again', 'a'],
  ),
  'a limit is exact, and its incident can be closed': story(['run away'], ['notify', 'a']),

  // Was it undone?
  'two tickets and a person pay one order, and only a proof undoes that': story(
    ['pay out', 'a', 'a new order', 'lost'],
    ['pay out', 'b'],
    ['pay out by hand'],
    ['alert', 'repeated-writes'],
    ['reconcile', 'cut short'],
    ['reconcile'],
    ['reverse the repeats', 'ignored'],
    ['state the repeats reversed'],
    ['widen'],
  ),
  'a reversal whose reply is lost is not sent again': story(
    ['pay out', 'a'],
    ['pay out', 'a'],
    ['alert', 'data-leak'],
    ['reconcile'],
    ['reverse the repeats', 'reply lost'],
    ['alert', 'repeated-writes'],
    ['reconcile'],
  ),

  // What is still leaked?
  'a copy is written while the purge awaits approval': story(
    ['leak', 'file'],
    ['alert', 'data-leak'],
    ['wait'],
    ['leak', 'embedding'],
    ['work up to', 'purge'],
  ),
  'a copy is written after the purge': story(
    ['leak', 'file'],
    ['alert', 'data-leak'],
    ['work up to', 'purge'],
    ['settle'],
    ['leak', 'file'],
    ['tidy up'],
    ['try to close'],
  ),
  'the window is widened after the purge': story(
    ['leak', 'embedding'],
    ['pay', 'a', 'refund'],
    ['run', 'data-leak', 'first', 'from now'],
    ['leak', 'file'],
    ['tidy up'],
    ['widen'],
  ),
  'a session is filed under a recipient that nobody named': story(
    ['leak', 'profile key'],
    ['leak', 'session key'],
    ['alert', 'data-leak', 'first, with no recipient'],
  ),
  'the subjects are corrected': story(
    ['leak', 'session key', 'first'],
    ['leak', 'file', 'second'],
    ['alert', 'data-leak', 'first, with no recipient'],
    ['work up to', 'purge'],
    ['correct', 'both'],
  ),
  'one row of a thousand matches': story(
    ['leak', 'csv row'],
    ['leak', 'jsonl line'],
    ['leak', 'csv row in an object'],
    ['alert', 'data-leak'],
  ),
  'a file is compressed whatever its name': story(
    ['leak', 'file'],
    ['leak', 'gzip named .dat'],
    ['purge', 'first'],
  ),
  'a file cannot be searched': story(
    ['leak', 'file'],
    ['leak', 'zip'],
    ['leak', 'unsearchable file'],
    ['alert', 'data-leak'],
  ),
  'an archived object and a RedisJSON key block nothing else': story(
    ['leak', 'archived object'],
    ['leak', 'object'],
    ['leak', 'RedisJSON key'],
    ['leak', 'unsearchable key'],
    ['leak', 'profile key'],
    ['purge', 'first'],
  ),
  'the policy stored the subject as it is': story(
    ['leak into a trace', 'a', 'lookup'],
    ['leak into a trace', 'a', 'mail', 'second'],
    ['purge', 'first'],
  ),
  'the end of a trace comes after the purge': story(
    ['lag', 'a'],
    ['leak into a trace', 'a', 'mail'],
    ['purge', 'first'],
  ),
  'a purge of everything is refused, and one of a trace is not': story(
    ['leak', 'langfuse trace'],
    ['purge everything'],
    ['purge a Langfuse trace'],
  ),
  'Langfuse ingests a trace late': story(
    ['leak', 'langfuse trace'],
    ['alert', 'data-leak'],
    ['wait'],
    ['leak', 'late langfuse trace'],
    ['work up to', 'purge'],
  ),
  'a backup is restored under a tighter policy': story(
    ['pay', 'a', 'refund'],
    ['alert', 'repeated-writes'],
    ['settle'],
    ['restore under a tighter policy'],
  ),

  // Other harm
  'a prompt that was rolled back stays so': story(
    ['ship a prompt'],
    ['alert', 'data-leak'],
    ['cancel'],
    ['ship a prompt'],
    ['alert', 'data-leak'],
    ['wait'],
  ),
  'an old prompt is left alone, and a note is masked': story(['alert', 'data-leak'], ['note'], ['cancel']),
  'a failure pages those who acknowledged the wait': story(
    ['run', 'wipe'],
    ['work up to', 'wipe'],
    ['end the command', 'fails'],
    ['wait'],
  ),
};

/** These take a minute of CPU each, so only a run with a budget plays them. */
export const LONG_STORIES = {
  'evidence past 100,000 events keeps writes first, and a retry completes it': story(
    ['flood'],
    ['pay', 'a', 'refund'],
    ['settle'],
    ['alert', 'repeated-writes'],
    ['wait'],
  ),
};
