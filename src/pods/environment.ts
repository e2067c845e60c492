const ALWAYS_PASSED = /^(PATH|HOME|LANG|LANGUAGE|LC_[A-Z]+|TZ)$/;

/** All that an agent under test inherits: PATH, HOME, the locale, and the variables that the user named. */
export function allowlistedEnvironment(passEnv: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value !== undefined && (ALWAYS_PASSED.test(name) || passEnv.includes(name)) ? [[name, value]] : [],
    ),
  );
}
