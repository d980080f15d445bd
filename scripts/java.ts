// Java programs from Maven Central, for the Java suite and the benchmark's peer. They listen on loopback only.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import pRetry from 'p-retry';
import { inPackage } from '../lib/general/package-root.ts';
import { digest } from '../lib/general/text.ts';
import { condaPrograms } from './servers/programs.ts';
import { freePort } from './servers.ts';

const run = promisify(execFile);

export async function javaWorkspace(project: 'debezium' | 'kafka' | 'connect' | 'hdfs' | 'hive' | 'canal' | 'maxwell') {
  const pom = inPackage('scripts', 'java', `${project}.xml`);
  const listing = inPackage('.cache', `${project}-${digest(readFileSync(pom))}.classpath`);
  if (!existsSync(listing))
    await run('mvn', ['-q', '-B', '-f', pom, 'dependency:build-classpath', `-Dmdep.outputFile=${listing}`]);
  const folder = mkdtempSync(path.join(tmpdir(), `rowkeeper-${project}-`));
  // This Maxwell needs the JavaScript engine that Java had until 15.
  const program = project === 'maxwell' ? path.join(await condaPrograms('openjdk', '11'), 'java') : 'java';
  const java = [
    '-Xmx1g',
    '-Djava.net.preferIPv4Stack=true',
    `-Duser.home=${folder}`,
    '--add-opens=java.base/java.lang=ALL-UNNAMED',
    '-cp',
    `${folder}:${readFileSync(listing, 'utf8')}`,
  ];
  const stops: (() => Promise<unknown>)[] = [];
  return {
    folder,
    properties(name: string, values: Record<string, string | number | boolean>): string {
      writeFileSync(
        path.join(folder, name),
        Object.entries(values)
          .map((pair) => pair.join('='))
          .join('\n'),
      );
      return path.join(folder, name);
    },
    /** Hadoop's and Hive's kind of settings. */
    siteXml(name: string, values: Record<string, string | number | boolean>): void {
      const properties = Object.entries(values).map(
        ([key, value]) => `<property><name>${key}</name><value>${value}</value></property>`,
      );
      writeFileSync(path.join(folder, `${name}-site.xml`), `<configuration>${properties.join('')}</configuration>`);
    },
    run: (...args: string[]) => run(program, [...java, ...args], { cwd: folder }),
    start(...args: string[]) {
      const child = spawn(program, [...java, ...args], {
        cwd: folder,
        stdio: ['ignore', 'pipe', process.env.JAVA_LOG ? 'inherit' : 'ignore'],
      });
      if (process.env.JAVA_LOG) child.stdout.pipe(process.stderr);
      const [exited, kill] = [once(child, 'exit'), () => child.kill('SIGKILL')];
      process.once('exit', kill);
      stops.push(
        () => exited.finally(() => process.off('exit', kill)),
        async () => kill(),
      );
      return child;
    },
    async stop() {
      await Promise.all(stops.map((stop) => stop()));
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export function untilListening(port: number): Promise<void> {
  const knock = async () => {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect').finally(() => socket.destroy());
  };
  return pRetry(knock, { retries: 300, factor: 1, minTimeout: 200 });
}

export async function startKafka() {
  const [workspace, port, controller] = [await javaWorkspace('kafka'), await freePort(), await freePort()];
  const settings = workspace.properties('server.properties', {
    'process.roles': 'broker,controller',
    'node.id': 1,
    'controller.quorum.voters': `1@127.0.0.1:${controller}`,
    'controller.listener.names': 'CONTROLLER',
    listeners: `PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controller}`,
    'log.dirs': `${workspace.folder}/data`,
    'offsets.topic.replication.factor': 1,
    'offsets.topic.num.partitions': 1,
    'transaction.state.log.replication.factor': 1,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
  });
  await workspace.run('kafka.tools.StorageTool', 'format', '-t', 'cm93a2VlcGVyLXRlc3RzIQ', '-c', settings);
  workspace.start('kafka.Kafka', settings).stdout.resume();
  await untilListening(port);
  return { broker: `127.0.0.1:${port}`, stop: workspace.stop };
}
