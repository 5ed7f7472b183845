import { expect, test } from 'vitest';
import { temporalSettingsFrom } from './settings.js';

test('no spelling of TEMPORAL_TLS turns TLS off by mistake', () => {
  const tlsFor = (TEMPORAL_TLS) => temporalSettingsFrom({ TEMPORAL_TLS, TEMPORAL_API_KEY: 'key' }).tls;
  expect(['true', '1', 'yes', 'ON', 'false', '0', ''].map(tlsFor)).toEqual([
    true,
    true,
    true,
    true,
    false,
    false,
    undefined,
  ]);
  expect(() => tlsFor('enabled')).toThrow('TEMPORAL_TLS is "enabled"; write true or false.');
});
