import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startChild } from '../../src/pods/child.ts';
import { shopOverHttp } from '../gateway/mcp-server.mjs';
import { firebreakWith, gatewayOf, serving } from '../gateway/sidecar.ts';
import { CHECKOUT, folderWith } from '../support/folder.ts';
import { install } from './servers/install.ts';

const SUITE = join(CHECKOUT, 'node_modules/@modelcontextprotocol/conformance/dist/index.js');

test("MCP's conformance suite gives the same results through the gateway as without it", async () => {
  // The suite does not run on Node 20.
  const node = join(await install('nodejs=22'), 'node');
  const url = `${await serving(shopOverHttp(() => {}))}/mcp`;
  const gateway = await gatewayOf(await firebreakWith({ shop: { url, protocol: 'mcp' } }));
  async function resultsAt(address: string) {
    let output = '';
    const argv = [node, SUITE, 'server', '--url', address, '--suite', 'all'];
    await startChild(argv, { cwd: folderWith(), onOutput: (text) => (output += text) }).ended;
    return output.slice(output.indexOf('SUMMARY')).match(/^[✓✗] .*/gm);
  }
  const [direct, through] = await Promise.all([resultsAt(url), resultsAt(`${gateway.url}/shop`)]);
  expect(through).toEqual(direct);
  expect(direct.filter((line) => line.startsWith('✓')).length).toBeGreaterThan(20);
});
