import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { promisify } from 'node:util';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Power } from '../ports.js';
import type { Of } from '../settings/common.js';
import { macBytes, type PowerSettings } from '../settings/power.js';
import { probeTask } from '../task/probe.js';
import { runner } from '../task/runner.js';
import { sshHost } from '../task/ssh.js';
import { openSocket } from '../transport/socket.js';

const COPIES = 3;
const SILENCE_MS = 5000;
const NOBODY_THERE = ['ECONNREFUSED', 'EHOSTUNREACH', 'EHOSTDOWN', 'ETIMEDOUT', 'ABORT_ERR'];

export function wakeOnLanPower(settings: Of<PowerSettings, 'wake-on-lan'>, call: Call): Power {
  async function answers(): Promise<boolean> {
    const endpoint = { host: sshHost(call), port: settings.status_port ?? call.ssh.port ?? 22 };
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    try {
      (await openSocket(endpoint, silence.signal)).destroy();
      return true;
    } catch (error) {
      // A name that does not resolve, or a network that is down, says nothing about the server.
      if (!NOBODY_THERE.includes((error as NodeJS.ErrnoException).code!)) throw error;
      return false;
    } finally {
      clearTimeout(timer);
    }
  }

  async function turnOn(): Promise<void> {
    const written = call.fill.text(settings.mac);
    const mac = macBytes(written);
    if (!mac) throw new DriverError('refused', `"${written}" is not a MAC address`);
    const packet = Buffer.concat([Buffer.alloc(6, 0xff), Buffer.alloc(16 * 6, mac)]);
    const socket = createSocket('udp4');
    try {
      await once(socket.bind(), 'listening');
      socket.setBroadcast(true);
      const send = promisify<Buffer, number, string>(socket.send.bind(socket));
      for (let copy = 0; copy < COPIES; copy++) await send(packet, settings.port, call.fill.word(settings.broadcast));
    } finally {
      socket.close();
    }
  }

  return {
    state: async () => ((await answers()) ? 'on' : 'off'),
    turnOn,
    // Its port closes before it has shut down, and until then it ignores the packet.
    wakeAgain: turnOn,
    async turnOff() {
      try {
        await runner(settings.shutdown, call).run();
      } catch (error) {
        // A server that shuts down promptly drops the connection that asked it to.
        if (!(error instanceof DriverError && error.failure === 'timeout')) throw error;
      }
    },
    async probe() {
      if (await answers()) await probeTask(settings.shutdown, call);
    },
  };
}
