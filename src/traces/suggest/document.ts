import { Document, isScalar, visit } from 'yaml';

/** A draft as YAML, with its lists and value types each on one line. */
export function documentOf(policy: object, header: string): Document {
  const document = new Document(policy, { aliasDuplicateObjects: false });
  document.commentBefore = header;
  visit(document, {
    Seq(_key, list) {
      list.flow = true;
    },
    Map(_key, map) {
      const [only, other] = map.items;
      const isType =
        isScalar(only?.key) && ['int', 'number', 'pseudonym', 'enum'].includes(String(only.key.value));
      if ((isType && !other) || map.has('per')) map.flow = true;
    },
  });
  return document;
}
