// A real Postgres of the test's own, on loopback.
import { chownSync } from 'node:fs';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { findPostgres } from '../../scripts/programs.ts';
import { makeScratch, removeScratch } from '../support/scratch.ts';

// Postgres refuses to run as root.
const NOBODY = 65534;
const account = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export async function startPostgres() {
  const folder = makeScratch();
  if (account.uid) chownSync(folder, account.uid, account.gid);
  const data = join(folder, 'data');
  const port = await freePort();
  const env = { LC_ALL: 'C', SystemRoot: process.env.SystemRoot };
  const run = (program, args, options) =>
    execa(join(findPostgres(), program), args, {
      ...account,
      cwd: folder,
      env,
      extendEnv: false,
      ...options,
    });
  // The server inherits pg_ctl's output, so a pipe there would never close.
  const control = (...args) =>
    run('pg_ctl', ['-D', data, '-l', join(folder, 'log'), '-w', ...args], { stdio: 'ignore' });
  const start = () => control('-o', `-p ${port} -h 127.0.0.1 -c unix_socket_directories=`, 'start');
  const sql = (text, database = 'postgres') =>
    run('psql', ['-XAt', '-h', '127.0.0.1', '-p', String(port), '-U', 'foreman', '-d', database, '-c', text]);
  let databases = 0;

  await run('initdb', ['-D', data, '-U', 'foreman', '-A', 'trust', '-E', 'UTF8', '--no-sync']);
  await start();
  return {
    start,
    /** Ends the server as a power cut would. */
    crash: () => control('-m', 'immediate', 'stop'),
    sql,
    /** The URL of a new, empty database. */
    async createDatabase() {
      const name = `queue${++databases}`;
      await sql(`CREATE DATABASE ${name}`);
      return `postgres://foreman:made-up-password@127.0.0.1:${port}/${name}`;
    },
    async close() {
      await control('-m', 'immediate', 'stop').catch(() => {
        // A test that failed after `crash` has left it stopped.
      });
      removeScratch(folder);
    },
  };
}
