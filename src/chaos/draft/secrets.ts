import { isRecord, scalarText } from '../../data.ts';

const LEFT_OUT = 'left-out';
const MIN_SECRET_LENGTH = 4;
/** Of one part of a header, such as a cookie. Shorter ones are settings, such as `Path=/`. */
const MIN_PART_LENGTH = 8;

const SECRET_WORD =
  /^(auth|authorization|bearer|cookies?|credentials?|cvc|cvv|dsn|iban|jwt|keys?|\w*apikey|nonce|otp|pass|passcode|passphrase|passwd|\w*passwords?|pin|private|pwd|\w*secrets?|session|sessionid|sig|signature|ssn|\w*token|csrf|xsrf)$/;
/** `token_type` and `key_name` say something about a secret, and are not one. */
const ABOUT_A_SECRET = /^(type|name|count|in|at|method|status)$/;
const ID_WORD = /^(ids?|sid|uuid|guid|sha|ts)$/;
const ISSUED_KEY =
  /^((sk|rk|pk|whsec|gh[pousr]|github_pat|glpat|xox[a-z]|xapp|ntn|secret|shpat)[-_]|AKIA|AIza|SG\.|eyJ)/;
const TIME = /^\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?$/;

function wordsOf(name: string): string[] {
  return name
    .replaceAll(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/);
}

/** Whether a header, parameter, field or variable of this name holds a secret. */
export function namesSecret(name: string): boolean {
  const words = wordsOf(name);
  return words.some((word) => SECRET_WORD.test(word)) && !ABOUT_A_SECRET.test(words.at(-1) ?? '');
}

/** Whether a word was made by a machine, and is long enough to be a key. */
function looksRandom(word: string): boolean {
  if (word.length < 12 || TIME.test(word)) return false;
  return ISSUED_KEY.test(word) || /\d/.test(word) || /[A-Za-z]{24}|([A-Z][a-z]?){5}[a-z]/.test(word);
}

/** Values that a recording shows to be secret, by where they were sent. They are left out wherever else they are. */
export class Secrets {
  readonly #values = new Set<string>();

  /** Notes every value in some data that lies under a secret's name. */
  noteIn(data: unknown, isSecret = false): void {
    if (Array.isArray(data)) return data.forEach((item) => this.noteIn(item, isSecret));
    if (isRecord(data))
      return Object.entries(data).forEach(([key, value]) =>
        this.noteIn(value, holdsSecret(key, value, isSecret)),
      );
    const text = isSecret && typeof data !== 'boolean' ? (scalarText(data) ?? '') : '';
    const [, basic = ''] = /^Basic (.+)/i.exec(text) ?? [];
    const parts = [
      text.replace(/^(Bearer|Basic|Token) /i, ''),
      ...text
        .split(/[\s;,]+/)
        .map((part) => part.replace(/^[\w.-]+=(?=[^=])/, ''))
        .filter((part) => part.length >= MIN_PART_LENGTH),
      ...Buffer.from(basic, 'base64').toString().split(':'),
    ];
    for (const part of parts) if (part.length >= MIN_SECRET_LENGTH) this.#values.add(part);
  }

  areIn(text: string): boolean {
    for (const value of this.#values) if (text.includes(value)) return true;
    return false;
  }

  /** A copy that keeps the data's shape, its ids and its plain words. */
  leaveOut(data: unknown, name = '', isSecret = false): unknown {
    if (Array.isArray(data)) return data.map((item) => this.leaveOut(item, name, isSecret));
    if (isRecord(data)) {
      // As in `{ name: API_KEY, value: … }`.
      const isLabelled = [data.name, data.key, data.type].some(
        (label) => typeof label === 'string' && namesSecret(label),
      );
      const entries = Object.entries(data)
        .filter(([key]) => !this.areIn(key) && !(looksRandom(key) && !/^[a-z_.\d]{1,40}$/.test(key)))
        .map(([key, value]) => [
          key,
          this.leaveOut(value, key, holdsSecret(key, value, isSecret) || (isLabelled && key === 'value')),
        ]);
      return Object.fromEntries(entries);
    }
    if (typeof data === 'number') return isSecret || this.#values.has(String(data)) ? 0 : data;
    if (typeof data !== 'string' || data === '') return data;
    if (isSecret || this.areIn(data) || data.includes('-----BEGIN')) return LEFT_OUT;
    const isId = ID_WORD.test(wordsOf(name).at(-1) ?? '') && /^[\w.-]{1,64}$/.test(data);
    return isId && !ISSUED_KEY.test(data) ? data : plainWordsOf(data);
  }
}

function holdsSecret(key: string, value: unknown, isInsideOne: boolean): boolean {
  return isInsideOne || (namesSecret(key) && value !== null);
}

function plainWordsOf(text: string): string {
  if (TIME.test(text)) return text;
  return text
    .slice(0, 2000)
    .replaceAll(/(\w+:\/\/)(?:[^\s/]*@)?([^\s?#]*)\S*/g, '$1$2')
    .replaceAll(/[\w.+-]+@[\w-]+(\.[\w-]+)+/g, 'someone@example.com')
    .replaceAll(/([\w-]+)(["']?(?:\s*[=:]|\sis)\s*["']?)([^\s"',]+)/g, (whole, name: string, sign: string) =>
      namesSecret(name) ? name + sign + LEFT_OUT : whole,
    )
    .replaceAll(/[\w+=-]+/g, (word) => (looksRandom(word) ? LEFT_OUT : word));
}
