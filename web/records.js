// Turns the feed's JSON into records of known types. A number that is missing or absurd becomes
// NaN, and text becomes "", so the rest of the page never looks at a type.

const MOST_HZ = 1e13;
const MOST_DB = 1000;
const MOST_S = 1e11;

/** @param {unknown} value @returns {Record<string, unknown>} */
const object = (value) => (value && typeof value === "object" ? { ...value } : {});

/** @param {unknown} value */
const objects = (value) => (Array.isArray(value) ? value.map(object) : []);

/** @param {unknown} value */
const text = (value, longest = 200) => (typeof value === "string" ? value.slice(0, longest) : "");

/** @param {unknown} value @param {number} least @param {number} most */
const within = (value, least, most) =>
  typeof value === "number" && value >= least && value <= most ? value : NaN;

/** @param {unknown} value */
const amount = (value) => within(value, 0, 1e18);

/** @param {unknown} value */
const rate = (value) => within(value, 1e-9, 1e12);

/** @param {unknown} value */
const hertz = (value) => within(value, -MOST_HZ, MOST_HZ);

/** @param {unknown} value */
const decibels = (value) => within(value, -MOST_DB, MOST_DB);

/** @param {Record<string, unknown>} record */
function readTime(record) {
  const time = within(record.time_s, -MOST_S, MOST_S);
  const utc = Date.parse(text(record.utc).replace(/(\.\d{3})\d+/, "$1")) / 1000;
  return {
    time,
    end: time + (within(record.duration_s, 0, 1e7) || 0),
    /** The UTC of time 0, in seconds since 1970. */
    epoch: within(utc - time, -MOST_S, MOST_S),
  };
}

/** @param {unknown} base64 */
function readBytes(base64) {
  try {
    const binary = atob(text(base64, 1 << 16));
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    return bytes;
  } catch {
    return new Uint8Array();
  }
}

/** @typedef {ReturnType<typeof readFrame>} Frame */
/** @param {Record<string, unknown>} record */
export function readFrame(record) {
  const centre = hertz(record.freq_hz);
  return {
    ...readTime(record),
    segment: amount(record.segment) || 0,
    centre,
    /** The middle of bin 0: a true frequency, or an offset if the centre is unknown. */
    first: (centre || 0) + hertz(record.first_bin_hz),
    binHz: within(record.bin_hz, 1e-6, 1e10),
    floorDb: decibels(record.floor_db),
    stepDb: within(record.step_db, 0, 10),
    codes: readBytes(record.levels),
  };
}

/** @param {Frame} f */
const isDrawable = (f) =>
  f.codes.length > 1 && !isNaN(f.time + f.floorDb + f.stepDb) && f.first + f.binHz / 64 > f.first;

/**
 * A spot's width, and how far its middle is above its stated frequency.
 * @type {Map<string, number[]>}
 */
const SPOT_BANDS = new Map([["FT8", [50, 21.9]], ["FT4", [83.3, 31.3]], ["WSPR", [5.9, 0]]]);

/** @typedef {ReturnType<typeof readEvent>} Detection */
/** @param {Record<string, unknown>} record */
export function readEvent(record) {
  const snr = decibels(record.snr_db);
  const [width, above] = SPOT_BANDS.get(text(record.mode)) ?? [record.bandwidth_hz, 0];
  return {
    ...readTime(record),
    stage: text(record.stage),
    label: text(record.label) || text(record.kind) || text(record.message),
    family: text(record.family) || text(record.mode),
    isSpot: SPOT_BANDS.has(text(record.mode)),
    above: Number(above),
    freq: hertz(record.freq_hz),
    offset: hertz(record.offset_hz),
    width: within(width, 0, MOST_HZ),
    snr: isNaN(snr) ? decibels(record.snr2500_db) : snr,
    confidence: within(record.confidence, 0, 1),
    symbolRate: rate(record.symbol_rate_hz),
  };
}

/** @typedef {ReturnType<typeof readRow>} Row */
/** @param {Record<string, unknown>} record */
function readRow(record) {
  const isMissed = record.detected === 0 || record.detected === false;
  return {
    ...readTime(record),
    stage: text(record.stage),
    name: text(record.beacon),
    freq: hertz(record.freq_hz),
    isMissed,
    snr: isMissed ? NaN : decibels(record.snr2500_db),
    limit: isMissed ? decibels(record.limit_db) : NaN,
    shift: isMissed ? NaN : within(record.shift_hz, -1e7, 1e7),
  };
}

/** @typedef {ReturnType<typeof readGraph>} Graph */
/** @param {Record<string, unknown>} record */
function readGraph(record) {
  const input = object(record.input);
  return {
    run: typeof record.run === "number" ? record.run : NaN,
    name: text(input.name),
    rate: rate(input.rate_hz),
    centre: hertz(input.freq_hz),
    channels: within(input.channels, 1, 1e6),
    isLive: input.live === true,
    isTunable: input.tunable === true,
    gain: text(input.gain),
    stages: objects(record.stages)
      .map((s) => ({
        id: text(s.id),
        type: text(s.type),
        inputs: (Array.isArray(s.inputs) ? s.inputs : [s.from]).slice(0, 300).map((id) => text(id)),
        gives: text(s.gives),
      }))
      .filter((s) => s.id)
      .slice(0, 300),
  };
}

/** @typedef {ReturnType<typeof readStage>} Stage */
/** @param {Record<string, unknown>} record */
function readStage(record) {
  const ms = object(record.time_ms);
  return {
    id: text(record.id),
    kernel: text(record.kernel),
    unit: text(record.unit),
    bound: text(record.bound),
    total: amount(ms.total) / 1000,
    p50: amount(ms.p50) / 1000,
    p99: amount(ms.p99) / 1000,
    intensity: rate(record.intensity),
    gflops: rate(record.gflops),
    roofFraction: within(record.roof_fraction, 0, 1e3),
  };
}

/** @typedef {ReturnType<typeof readDevice>} Device */
/** @param {Record<string, unknown>} record */
function readDevice(record) {
  const ceilings = object(record.ceilings);
  return {
    name: text(record.name) || text(record.id),
    memoryGbs: rate(ceilings.memory_gbs),
    roofs: ["fp32", "tf32", "fp16"]
      .map((unit) => ({ unit, gflops: rate(ceilings[`${unit}_gflops`]) }))
      .filter((roof) => roof.gflops > 0),
  };
}

/** @typedef {ReturnType<typeof readRun>} Run */
/** @param {Record<string, unknown>} record */
function readRun(record) {
  return {
    isHeard: Object.keys(record).length > 0,
    error: text(record.error, 500),
    bottleneck: text(record.bottleneck),
    samples: amount(record.samples),
    expected: amount(record.expected_samples),
    elapsed: within(record.elapsed_s, 0, MOST_S),
    rate: amount(record.samples_per_s),
    headroom: amount(record.headroom),
    latency: amount(record.latency_ms) / 1000,
    queueFill: within(record.queue_fill, 0, 1),
    gaps: amount(record.gaps),
    lost: amount(record.lost_samples),
    clipped: amount(record.clipped_samples),
    invalid: amount(record.invalid_samples),
  };
}

/** @typedef {ReturnType<typeof readFeed>} Feed */
/** @param {unknown} json */
export function readFeed(json) {
  const feed = object(json);
  return {
    state: text(feed.state),
    advice: text(feed.advice, 500),
    next: amount(feed.next) || 0,
    dropped: amount(feed.dropped),
    device: readDevice(object(feed.device)),
    graph: readGraph(object(feed.graph)),
    stages: objects(feed.stages).map(readStage),
    run: readRun(object(feed.run)),
    frames: objects(feed.frames).map(readFrame).filter(isDrawable),
    events: objects(feed.events)
      .filter((event) => !("spots" in event)) // a skimmer's row of noise is no signal
      .map(readEvent)
      .filter((event) => !isNaN(event.time)),
    rows: objects(feed.rows)
      .map(readRow)
      .filter((row) => row.name && !isNaN(row.time)),
  };
}
