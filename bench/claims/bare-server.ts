// The baseline: the least that can store a claim. `bare-server.js LOCATION` sends its address to the process that forked it.
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Sqlite from 'better-sqlite3';
import { Client } from 'pg';
import { listen } from '../../src/pods/listen.ts';
import { POSTGRES_URL } from '../../src/store/postgres.ts';

const TABLE = 'create table bare_claims (id text primary key)';

async function inserter(location: string): Promise<(id: string) => unknown> {
  if (POSTGRES_URL.test(location)) {
    const client = new Client(location);
    await client.connect();
    await client.query(TABLE);
    return (id) => client.query('insert into bare_claims values ($1)', [id]);
  }
  const database = new Sqlite(location).exec(
    `pragma journal_mode = WAL; pragma synchronous = FULL; ${TABLE}`,
  );
  const insert = database.prepare('insert into bare_claims values (?)');
  return (id) => insert.run(id);
}

const insert = await inserter(process.argv[2] ?? '');
const server = createServer((request, response) => {
  void text(request)
    .then((body) => insert(JSON.parse(body).id))
    .then(() => response.writeHead(200, { 'content-type': 'application/json' }).end('{}'));
});
process.send?.(`http://127.0.0.1:${await listen(server, '127.0.0.1', 0)}`);
process.on('disconnect', () => process.exit());
