export const SERVERS = ['web1', 'web2', 'web3', 'web4'];
export const FIRST_SERVERS = SERVERS.slice(0, 2);

export const CPU_MS_A_REQUEST = 2;
/** A server fills its cache until it is this large, so that its size is the same on every platform. */
export const RESIDENT_MB = 100;
/** Each server counts as this much of a core. */
export const CORES_A_SERVER = 0.15;
export const REQUESTS_A_SERVER = 50;

/** Requests a second: one server carries the quiet load and two the busy load, each with one more in reserve. */
export const QUIET_LOAD = 30;
export const BUSY_LOAD = 72;
