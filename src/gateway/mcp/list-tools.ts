import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { valueAt } from '../../data.ts';
import { errorCode, InputError, NoAnswerError } from '../../errors.ts';
import { findProgram, missingProgram } from '../../pods/programs.ts';
import { serverEnvironment } from './stdio.ts';

const TIMEOUT_MS = 30_000;

export interface ListedTool {
  name: string;
  inputSchema: unknown;
  outputSchema?: unknown;
  annotations?: { readOnlyHint?: boolean | undefined; destructiveHint?: boolean | undefined } | undefined;
}

export function listToolsAt(url: string, headers: Record<string, string>): Promise<ListedTool[]> {
  const requestInit = { headers, redirect: 'error' } as const;
  return listTools(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
}

export function listToolsOf([command = '', ...args]: readonly string[]): Promise<ListedTool[]> {
  if (!findProgram(command, process.cwd())) throw new InputError(`The command ${missingProgram(command)}`);
  return listTools(new StdioClientTransport({ command, args, env: serverEnvironment() }));
}

/** Every page of the list, in whichever revision the server speaks. It calls no tool. */
async function listTools(transport: Transport): Promise<ListedTool[]> {
  const client = new Client({ name: 'firebreak', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  try {
    await client.connect(transport, { timeout: TIMEOUT_MS });
    return (await client.listTools(undefined, { timeout: TIMEOUT_MS })).tools;
  } catch (error) {
    const status = valueAt(error, 'status');
    const cause = typeof status === 'number' ? `HTTP ${status}` : (errorCode(error) ?? 'not an MCP answer');
    throw new NoAnswerError(
      `The MCP server did not list its tools (${cause}). Check its address or command. If it needs a key, declare it as an upstream and give that name.`,
    );
  } finally {
    await client.close();
  }
}
