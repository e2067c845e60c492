import qs from 'qs';
import { z } from 'zod';
import { asLastPage } from '../../../stubs/openapi/replies.ts';
import { readTextFile, shownPath } from '../../config/files.ts';
import { parse } from '../../config/problems.ts';
import { jsonOrText, valueAt } from '../../data.ts';
import { InputError } from '../../errors.ts';
import { NotJson, parseJson } from '../../json.ts';
import { routeOf } from '../network/blocked.ts';
import { Secrets } from './secrets.ts';

const LIMIT_MIB = 200;

const Pairs = z.array(z.object({ name: z.string(), value: z.string().nullish() })).nullish();

const Entry = z.object({
  request: z.object({
    method: z.string().toUpperCase(),
    url: z.string(),
    headers: Pairs,
    cookies: Pairs,
    postData: z.object({ text: z.string().nullish(), params: Pairs }).nullish(),
  }),
  response: z
    .object({
      status: z.number(),
      headers: Pairs,
      cookies: Pairs,
      content: z.object({ text: z.string().nullish(), encoding: z.string().nullish() }).nullish(),
    })
    .nullish(),
});
type Entry = z.infer<typeof Entry>;

/** A successful call in a recording, with nothing of its request but the route. */
export interface Recorded {
  origin: string;
  key: string;
  status: number;
  /** None if it was not JSON. */
  reply: unknown;
}

/** The first successful call to each route of a HAR file, which browsers and proxies save. */
export function readHar(path: string): Recorded[] {
  const entries = entriesOf(path);
  const secrets = new Secrets();
  for (const entry of entries) noteSecrets(entry, secrets);

  const routes = new Map<string, Recorded>();
  for (const entry of entries) {
    const { method, url } = entry.request;
    const status = entry.response?.status ?? 0;
    if (
      !URL.canParse(url) ||
      status < 200 ||
      status > 299 ||
      !/^(GET|HEAD|POST|PUT|PATCH|DELETE)$/.test(method)
    )
      continue;
    const { origin, pathname } = new URL(url);
    const key = routeOf(
      method,
      pathname.replaceAll(/[^/]+/g, (part) => (secrets.areIn(part) ? '0' : part)),
    );
    if (routes.has(origin + key)) continue;
    const body = replyOf(entry);
    const reply = typeof body === 'object' ? asLastPage(secrets.leaveOut(body)) : undefined;
    routes.set(origin + key, { origin, key, status, reply });
  }
  return [...routes.values()];
}

function entriesOf(path: string): Entry[] {
  const data = parseJson(readTextFile(path, LIMIT_MIB));
  const refuse = (why: string): InputError =>
    new InputError(
      `${shownPath(path)}: this is not a HAR file: ${why} Save one from a browser's network tab, or a proxy.`,
    );
  if (data instanceof NotJson) throw refuse(`it is ${data.cause}.`);
  const parsed = parse(z.array(Entry), valueAt(data, 'log.entries'), ['log', 'entries']);
  if (!parsed.ok) throw refuse(parsed.problems[0]?.message ?? '');
  return parsed.value;
}

function replyOf({ response }: Entry): unknown {
  const { text, encoding } = response?.content ?? {};
  return jsonOrText(encoding === 'base64' ? Buffer.from(text ?? '', 'base64').toString() : text);
}

function noteSecrets(entry: Entry, secrets: Secrets): void {
  const { request, response } = entry;
  const url = URL.canParse(request.url) ? new URL(request.url) : undefined;
  const sent = jsonOrText(request.postData?.text);
  const named = [request.headers, request.postData?.params, response?.headers].flatMap(
    (pairs) => pairs ?? [],
  );
  const cookies = [request.cookies, response?.cookies]
    .flatMap((pairs) => pairs ?? [])
    .map(({ value }) => value);
  secrets.noteIn([
    named
      .filter(({ name }) => !/idempotency|^access-control/i.test(name))
      .map(({ name, value }) => ({ [name]: value })),
    qs.parse(url?.search.slice(1) ?? ''),
    typeof sent === 'string' ? qs.parse(sent) : sent,
    replyOf(entry),
  ]);
  secrets.noteIn(
    [...cookies.filter((value) => (value?.length ?? 0) >= 8), url?.username, url?.password],
    true,
  );
}
