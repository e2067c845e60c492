// The environment variables that a command needs, as far as its source and its complaints show.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { findProgram } from '../../pods/programs.ts';
import { namesSecret } from './secrets.ts';

const MAX_SOURCE_BYTES = 2 ** 20;
const NAME = /\b[A-Z][A-Z\d]*(?:_[A-Z\d]+)*\b/g;
const READ =
  /(?:\benv(?:iron)?(?:\.get\(|\.|\[)|[gG]etenv\(|\bENV\[)\s*["']?([A-Z][A-Z\d_]*)|\{([^{}]*)\}\s*=\s*process\.env/g;
const SHELL_READ = /\$\{?([A-Z][A-Z\d]*_[A-Z\d_]+)/g;
const GIVEN = /^(RUN_ID|EMPTY_DIR|VOLUME_DIR|FIREBREAK_\w+|(ERR|NODE|SSL|OTEL|UND)_\w+|\w*PROXY\w*)$/;
const DATABASE = /(^|_)(DATABASE|DB|PG|POSTGRES(QL)?|MYSQL|REDIS|VALKEY|MONGO(DB)?|AMQP|BROKER)_/;
const ADDRESS = /(^|_)(URL|URI|ENDPOINT|BASE|ORIGIN)$/;

/** The command's words, and the text of each that names a script. */
export function sourceOf([program = '', ...words]: readonly string[], cwd: string): string {
  const texts = [findProgram(program, cwd) ?? program, ...words]
    .map((word) => resolve(cwd, word))
    .filter((path) => existsSync(path) && statSync(path).isFile() && statSync(path).size <= MAX_SOURCE_BYTES)
    .map((path) => readFileSync(path, 'utf8'))
    .filter((text) => !text.includes('\0'));
  return [...words, ...texts].join('\n');
}

export function variablesReadIn(source: string, isShell: boolean): string[] {
  const read = [...source.matchAll(READ)].flatMap(([, one, several]) => one ?? several?.match(NAME) ?? []);
  const expanded = isShell ? [...source.matchAll(SHELL_READ)].flatMap(([, name]) => name ?? []) : [];
  return [...new Set([...read, ...expanded])].filter((name) => !GIVEN.test(name));
}

/** As in "Please set SLACK_BOT_TOKEN" or `KeyError: 'PAYMENTS_URL'`. */
export function variablesNamedIn(output: string): string[] {
  return [...new Set(output.match(NAME))].filter((name) => name.includes('_') && !GIVEN.test(name));
}

export function namesAddress(name: string): boolean {
  return ADDRESS.test(name) && !namesDatabase(name);
}

export function namesDatabase(name: string): boolean {
  return DATABASE.test(name);
}

/** A key that opens nothing. Twilio's client checks how an account's id begins. */
export function fakeKey(name: string): string | undefined {
  if (/(^|_)SID$/.test(name)) return `AC${'0'.repeat(32)}`;
  return namesSecret(name) && !/_(FILE|PATH|DIR|URL|URI)$|CREDENTIALS$/.test(name) ? 'fake-key' : undefined;
}

/** A value for a variable that is neither a key nor a stub's address, where its name says what kind it is. */
export function fakeSetting(name: string): string | undefined {
  if (/^(SMTP|E?MAIL)_(HOST|SERVER)$/.test(name)) return 'smtp.example.com';
  if (/^(SMTP|E?MAIL)_PORT$/.test(name)) return '587';
  if (/_(EMAIL|FROM|TO|USER|USERNAME)$/.test(name)) return 'someone@example.com';
  return name.endsWith('_ID') ? 'id-1' : undefined;
}
