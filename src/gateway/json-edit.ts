import { applyEdits, modify } from 'jsonc-parser';

/** JSON with one field set, and every other byte as it was. To parse it and write it again would round long numbers. */
export function withField(json: string, path: string[], value: unknown): string {
  return applyEdits(json, modify(json, path, value, {}));
}
