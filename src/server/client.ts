import { InputError, NoAnswerError } from '../errors.ts';
import type { ServerAddress } from '../guard/server.ts';
import { isRecord, jsonOrText } from '../data.ts';

const REQUEST_TIMEOUT_MS = 120_000;

type Send = (path: string, init: RequestInit) => Promise<Response>;

/** Calls the API. The type of each answer is the caller's claim about the route. */
export class Client {
  readonly #send: Send;

  constructor(send: Send) {
    this.#send = send;
  }

  static overHttp({ url, token }: ServerAddress): Client {
    if (!URL.canParse(url) || !/^https?:/.test(url)) {
      throw new InputError('FIREBREAK_URL must be an address such as http://127.0.0.1:7117.');
    }
    return new Client(async (path, init) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
      return fetch(url.replace(/\/+$/, '') + path, { ...init, headers, signal }).catch(() => {
        throw new NoAnswerError(
          `The server at ${new URL(url).origin} did not answer. Is \`firebreak serve\` running there?`,
        );
      });
    });
  }

  get<Answer>(path: string, query: Record<string, string | undefined> = {}): Promise<Answer> {
    const given = Object.entries(query).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, value]],
    );
    return this.#call('GET', `${path}?${new URLSearchParams(Object.fromEntries(given)).toString()}`);
  }

  post<Answer>(path: string, body: unknown = {}): Promise<Answer> {
    return this.#call('POST', path, JSON.stringify(body));
  }

  delete<Answer>(path: string): Promise<Answer> {
    return this.#call('DELETE', path);
  }

  async #call<Answer>(method: string, path: string, body?: string): Promise<Answer> {
    const response = await this.#send(`/api/v1/${path}`, { method, body });
    const answer = jsonOrText(await response.text());
    if (!isRecord(answer))
      throw new NoAnswerError(
        `The answer (HTTP ${response.status}) is not from Firebreak. Check FIREBREAK_URL.`,
      );
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- both ends are this package
    if (response.ok) return answer as Answer;
    const message =
      typeof answer.error === 'string' ? answer.error : `The server answered HTTP ${response.status}.`;
    throw response.status >= 500 ? new NoAnswerError(message) : new InputError(message);
  }
}

/** A route with each value kept to one segment: route`incidents/${id}/close`. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}
