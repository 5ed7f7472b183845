import { DAY_MS } from '../knowledge/model/time.js';

export const INTERVAL_MS = 10_000;
const SERVERS_A_SERVICE = 100;

export const serverName = (index: number): string =>
  `s${Math.floor(index / SERVERS_A_SERVICE)}-web${index % SERVERS_A_SERVICE}`;

/** A site of services with a hundred servers each. */
export function fleetSite(servers: number): Record<string, string> {
  const services = Array.from({ length: Math.ceil(servers / SERVERS_A_SERVICE) }, (_, index) => `s${index}`);
  const design =
    '{ transactions_per_server: 200, cpu: { idle: 2%, per_transaction: 0.4% }, memory: { idle: 600 MB, per_transaction: 2.5 MB } }';
  const lines = [
    'services:',
    ...services.map((name) => `  ${name}: { design: ${design} }`),
    'servers:',
    ...services.map((name) => `  ${name}-web[0-${SERVERS_A_SERVICE - 1}]: { service: ${name}, memory: 4 GB }`),
  ];
  return { 'site.yaml': lines.join('\n') };
}

const noise = (): number => 1 + 0.1 * (Math.random() + Math.random() - 1);

/** What a healthy server of that site reports, under a daily cycle. */
export function healthySample(time: number): { transactions: number; cpu: number; memory: number } {
  const transactions = Math.round((110 + 50 * Math.sin((2 * Math.PI * time) / DAY_MS)) * noise());
  const cpu = Math.round(100 * (2 + 0.4 * transactions * noise())) / 100;
  return { transactions, cpu, memory: 4096 * Math.round((600e6 + 2.5e6 * transactions * noise()) / 4096) };
}
