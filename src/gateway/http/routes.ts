import { unescape } from 'node:querystring';
import { match, type MatchFunction } from 'path-to-regexp';
import { leavesToTwin } from '../../config/route-key.ts';
import { headerOf } from '../headers.ts';
import type { Exchange } from '../exchange.ts';

const METHOD_OVERRIDES = ['x-http-method-override', 'x-http-method', 'x-method-override'];

export interface Route {
  tool: string;
  params: Record<string, unknown>;
}

/** An upstream's routes. They match each spelling that a service takes for the same path, or a halt could be spelled around. */
export class Routes {
  readonly #routes: {
    key: string;
    method: string;
    matches: MatchFunction<Record<string, string | string[]>>;
    tool: string;
  }[];

  constructor(routes: Record<string, string>) {
    this.#routes = Object.entries(routes).map(([key, tool]) => {
      const [method = '', path = ''] = key.split(' ');
      return { key, method, matches: match(path.replace(/(?<=.)\/$/, ''), { decode: unescape }), tool };
    });
  }

  find(method: string, path: string): Route | undefined {
    const plain = `/${path}`.replaceAll(/%[0-7][0-9a-f]/gi, decodeIfPlain).replaceAll(/\/{2,}/g, '/');
    for (const route of this.#routes) {
      const found = route.method === method && route.matches(plain);
      if (found && !leavesToTwin(route.key, plain, () => this.#routes.map(({ key }) => key)))
        return { tool: route.tool, params: found.params };
    }
    return method === 'HEAD' ? this.find('GET', path) : undefined;
  }
}

/** The methods that a service may take the request for: the one in an override header first. */
export function methodsOf({ request: { method = 'GET', headers } }: Exchange): string[] {
  const override = METHOD_OVERRIDES.find((name) => headers[name]);
  return override ? [headerOf(headers, override).toUpperCase(), method] : [method];
}

function decodeIfPlain(escape: string): string {
  const character = unescape(escape);
  return /[\w.~:@-]/.test(character) ? character : escape;
}
