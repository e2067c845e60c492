import { unescape } from 'node:querystring';
import { escapeRegExp, isRecord, jsonOrText, scalarText } from '../../data.ts';
import { MAX_READ_BYTES, MIB, type Received, withContent } from '../bodies.ts';
import { GatewayError } from '../errors.ts';
import { headerOf, withHeaders } from '../headers.ts';
import { withField } from '../json-edit.ts';
import type { Outgoing } from '../exchange.ts';
import { formatOf, type Sources } from './arguments.ts';

/** Where a service wants an idempotency key. */
export class KeyPlace {
  readonly #part: string;
  readonly #name: string;

  constructor(place = 'headers.idempotency-key') {
    const [part = '', name = ''] = place.split('.');
    this.#part = part;
    this.#name = part === 'headers' ? name.toLowerCase() : name;
  }

  /** The key that the agent sent itself. It is no argument, so it is taken out of the fields. */
  take({ headers }: Received, { query, body }: Sources): string | undefined {
    if (this.#part === 'headers') return scalarText(headers[this.#name]);
    const fields = this.#part === 'query' ? query : body;
    const key = scalarText(fields[this.#name]);
    Reflect.deleteProperty(fields, this.#name);
    return key;
  }

  /** The request with this key in place of any that the agent made up. */
  put(received: Received, key: string): Outgoing {
    const name = this.#name;
    const { headers, query, body, content } = received;
    if (this.#part === 'headers') return { headers: withHeaders(headers, { [name]: key }), query, body };
    if (this.#part === 'query') return { headers, query: withPair(query, name, key), body };
    if (!content)
      throw new GatewayError(
        413,
        'too-large',
        `The idempotency key belongs in the body, and the gateway reads none past ${MAX_READ_BYTES / MIB} MiB. Nothing was sent.`,
      );
    const type = headerOf(headers, 'content-type');
    const format = formatOf(received);
    if (format === 'form' || format === 'multipart') {
      const text = content.toString('latin1');
      const edited = format === 'form' ? withPair(text, name, key) : withPart(text, type, name, key);
      return withContent(received, Buffer.from(edited, 'latin1'));
    }
    if (content.length === 0) {
      const asJson = { ...received, headers: { ...headers, 'content-type': type || 'application/json' } };
      return withContent(asJson, JSON.stringify({ [name]: key }));
    }
    const json = content.toString();
    if (isRecord(jsonOrText(json))) return withContent(received, withField(json, [name], key));
    throw new GatewayError(
      415,
      'bad-request',
      'The idempotency key belongs in the body, which is not a JSON object or a form. Nothing was sent.',
    );
  }
}

function withPair(form: string, name: string, key: string): string {
  const others = form.split('&').filter((pair) => pair && unescape(pair.split('=', 1)[0] ?? '') !== name);
  return [...others, new URLSearchParams({ [name]: key }).toString()].join('&');
}

/** The new part goes before the first. */
function withPart(form: string, type: string, name: string, key: string): string {
  const [, quoted, bare] = /boundary=(?:"([^"]+)"|([^\s;]+))/i.exec(type) ?? [];
  const line = `--${quoted ?? bare}`;
  const isTheKey = new RegExp(`^content-disposition:.*\\bname="?${escapeRegExp(name)}("|;|$)`, 'im');
  const [preamble, ...parts] = form.split(line);
  const others = parts.filter((part) => !isTheKey.test(part.split('\r\n\r\n', 1)[0] ?? ''));
  const value = Buffer.from(key).toString('latin1');
  return [preamble, `\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${value}\r\n`, ...others].join(
    line,
  );
}
