// An answer's shape is stated once, by the type of what its handler returns. This reads those types as JSON Schema.
import { join } from 'node:path';
import ts from 'typescript';

export type Schema = Record<string, unknown>;

export interface AnswerSchemas {
  /** By the name of the route. */
  answers: Record<string, Schema>;
  /** Each interface and type alias that the answers refer to, by its name. */
  components: Record<string, Schema>;
}

const { TypeFlags } = ts;

/** The imports that are followed. The types of every package would take several times as long to read. */
const FOLLOWED = /^(\.|zod$|kysely$)/;

/** @param file It exports the type `Api`. */
export function answerSchemas(root: string, file: string): AnswerSchemas {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), (path) => ts.sys.readFile(path));
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, root);
  const program = programOf(file, { ...options, types: [] });
  const checker = program.getTypeChecker();
  const source = program.getSourceFile(file);
  const exported = source && checker.getSymbolAtLocation(source);
  const api = exported && checker.tryGetMemberInModuleExports('Api', exported);
  if (!api) throw new Error(`${file} exports no type named Api.`);

  const components: Record<string, Schema> = {};
  const names = new Map<ts.Type, string>();

  /** @param place Names the type in an error. */
  function schemaOf(type: ts.Type, place: string): Schema {
    if (type.flags & TypeFlags.Unknown) return {};
    if (type.flags & TypeFlags.Null) return { type: 'null' };
    if (type.flags & TypeFlags.Boolean) return { type: 'boolean' };
    if (type.flags & TypeFlags.BooleanLiteral)
      return { type: 'boolean', const: type === checker.getTrueType() };
    if (type.isStringLiteral() || type.isNumberLiteral())
      return { type: typeof type.value, const: type.value };
    if (type.flags & TypeFlags.StringLike) return { type: 'string' };
    if (type.flags & TypeFlags.NumberLike) return { type: 'number' };
    if (type.flags & TypeFlags.NonPrimitive) return { type: 'object' };
    if (checker.isArrayType(type) || checker.isTupleType(type))
      return { type: 'array', items: schemaOf(type.getNumberIndexType() ?? checker.getUnknownType(), place) };

    const name = nameOf(type);
    if (name === undefined) return compositeOf(type, place);
    if (!names.has(type)) {
      let free = name;
      for (let number = 2; Object.hasOwn(components, free); number++) free = `${name}${number}`;
      names.set(type, free);
      // It is there before its fields are read, since one of them may refer back to it.
      Object.assign((components[free] = {}), compositeOf(type, place));
    }
    return { $ref: `#/components/schemas/${names.get(type)}` };
  }

  function compositeOf(type: ts.Type, place: string): Schema {
    if (type.isUnion()) return unionOf(type, place);
    // `any` would describe nothing, and what has methods, such as a Map or a Date, is not what JSON gives back.
    if (!(type.flags & (TypeFlags.Object | TypeFlags.Intersection)) || type.getCallSignatures().length > 0)
      throw new Error(
        `The answer of ${place} is not plain JSON: it has the type ${checker.typeToString(type)}.`,
      );

    const properties: Record<string, Schema> = {};
    const required: string[] = [];
    for (const field of type.getProperties()) {
      const value = checker.getTypeOfSymbol(field);
      if (isUndefined(value)) continue;
      const description = ts.displayPartsToString(field.getDocumentationComment(checker)) || undefined;
      properties[field.name] = { ...schemaOf(value, `${place}.${field.name}`), description };
      const mayBeAbsent =
        field.flags & ts.SymbolFlags.Optional || (value.isUnion() && value.types.some(isUndefined));
      if (!mayBeAbsent) required.push(field.name);
    }
    const others = type.getStringIndexType();
    return { type: 'object', properties, required, additionalProperties: others && schemaOf(others, place) };
  }

  function unionOf({ types }: ts.UnionType, place: string): Schema {
    const words = types.flatMap((type) => (type.isStringLiteral() ? [type.value] : [])).toSorted();
    const isFlag = types.filter(({ flags }) => flags & TypeFlags.BooleanLiteral).length === 2;
    const rest = types.filter(
      (type) =>
        !isUndefined(type) && !type.isStringLiteral() && !(isFlag && type.flags & TypeFlags.BooleanLiteral),
    );
    const anyOf = [
      ...(words.length > 0 ? [{ type: 'string', enum: words }] : []),
      ...(isFlag ? [{ type: 'boolean' }] : []),
      ...rest.map((type) => schemaOf(type, place)),
    ];
    return anyOf.length === 1 ? { ...anyOf[0] } : { anyOf };
  }

  const answers: Record<string, Schema> = {};
  for (const route of checker.getDeclaredTypeOfSymbol(api).getProperties()) {
    const answer = checker.getTypeOfSymbol(route).getProperty('answer');
    if (!answer) throw new Error(`The types of ${route.name} cannot be read. Run \`npm run typecheck\`.`);
    answers[route.name] = schemaOf(checker.getTypeOfSymbol(answer), route.name);
  }
  return { answers, components };
}

function programOf(file: string, options: ts.CompilerOptions): ts.Program {
  const host = ts.createCompilerHost(options);
  host.resolveModuleNameLiterals = (literals, from) =>
    literals.map(({ text }) =>
      FOLLOWED.test(text) ? ts.resolveModuleName(text, from, options, host) : { resolvedModule: undefined },
    );
  return ts.createProgram([file], options, host);
}

function isUndefined({ flags }: ts.Type): boolean {
  return (flags & TypeFlags.Undefined) !== 0;
}

/** That of an interface or an alias, unless it is generic. `IncidentView` is `Incident`, since callers know only views. */
function nameOf(type: ts.Type): string | undefined {
  const symbol = type.isClassOrInterface() ? type.symbol : type.aliasSymbol;
  return type.aliasTypeArguments ? undefined : symbol?.name.replace(/View$/, '');
}
