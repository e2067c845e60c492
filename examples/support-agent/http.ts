/** Calls the service whose address is in the variable `service`, and gives its JSON. */
export async function call(service: string, path: string, init: RequestInit = {}): Promise<unknown> {
  const response = await fetch(setting(service) + path, init);
  if (response.ok) return response.json();
  throw Object.assign(new Error(`The service answered ${response.status}.`), { status: response.status });
}

export function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`Set ${name}.`);
  return value;
}
