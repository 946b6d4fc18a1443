// The data that the page draws from: the JSON report, with advice, a diagram, or a profile's measurements.
// Equal parts of it are one object, so nothing may change them.

type Child = Node | string | false | null | undefined;

type Place = { file: string; line: number };
type Named = { id: number; name: string | null; known_as?: string };
type Counts = { loads: number; stores: number };
type Demand = { reads: number; writes: number };
type Verdict = "stall-free" | "arbitrated" | "unknown";
type Pressure = "fits" | "replicated" | "arbitrated";
type Blocks = { m20k: number | null; mlab: number | null };
type Finding = { severity: "error" | "warning"; code: string; message: string; hint: string };
type Merge = { name: string; direction: string };

/** The first and last of some consecutive banks. */
type Run = [number, number];

/** A run of bits in the byte address. */
type Field = { role: "byte" | "bank" | "word" | "copy"; low: number; bits: number };

/** Instructions on one line. `function` is left out where it is the memory's own. */
type Site = Counts & { function?: string | null; location: Place | null; banks: Run[] | null };

/** What attributes fix. */
interface Geometry {
  banks: number | null;
  bank_width: number | null;
  depth: number | null;
  private_copies: number | null;
  pump: number | null;
  resource: string | null;
  merge: Merge | null;
  address_bits: Field[] | null;
  is_irregular: boolean;
}

interface Cycle extends Demand {
  bank: number | null;
  read_ports: number;
  write_ports: number;
  lines: (Demand & { location: Place | null })[];
}

/** What is predicted. Only a memory that is built of blocks has the optional fields. */
interface System extends Blocks {
  kind: "ram" | "rom" | "registers";
  verdict: Verdict;
  reason: string;
  reads: number | null;
  writes: number | null;
  banks: number | null;
  bank_width: number | null;
  replicates: number | null;
  instances: number;
  may_be_copied: boolean;
  split_into?: number;
  shared_by?: number;
  used_banks?: number;
  depth?: number | null;
  pump?: number;
  element_bytes?: number | null;
  address_bits?: Field[] | null;
  bank_runs?: (Demand & { first: number; last: number; pressure: Pressure })[];
  worst_cycle?: Cycle | null;
}

type Outcome = { verdict: Verdict; system: Blocks };

interface Remedy {
  attributes: string | null;
  remove: string[];
  message: string;
  after: Outcome | null;
}

interface Advice extends Remedy {
  before: Outcome;
  alternative: Remedy | null;
}

type Stretch = { offset: number; bytes: number };
type Span = { first: number; count: number };

interface Stray {
  location: Place | null;
  access: string;
  count: number;
  lowest_offset: number | null;
  highest_offset: number | null;
  lowest_index: number[] | null;
  highest_index: number[] | null;
}

interface Measured extends Counts {
  out_of_bounds: number;
  banks: Counts[] | null;
  predicted_banks: Counts[] | null;
  lines: (Site & { predicted_banks: Run[] | null })[];
  elements: { dimensions: number[]; touched: (Span & Counts)[]; untouched: Span[] } | null;
  addresses: (Stretch & Counts)[];
  untouched: Stretch[];
  out_of_bounds_accesses: Stray[];
  unmeasured_sites: number;
}

interface Memory extends Named, Counts {
  function: string | null;
  location: Place | null;
  storage: string | null;
  holders: Named[];
  bytes: number | null;
  element_bytes: number | null;
  dimensions: number[] | null;
  annotations: string[];
  geometry: Geometry;
  system: System;
  estimate: (Blocks & { implemented_bytes: number | null }) | null;
  unresolved: Counts;
  bank_sites: Counts[] | null;
  sites: Site[];
  by_predicted_banks?: { banks: Counts[]; sites: Site[] };
  findings: Finding[];
  advice?: Advice | null;
  measured?: Measured;
}

type Wait = { stage: string | null; operation: "read" | "write" | "get"; pipe: string | null; location: Place | null; blocks: boolean };
type CountedLoop = { location: Place | null; called_at: Place | null; depth: number; is_in_library: boolean; stage: string | null; runs: number; iterations: number };
type Task = { name: string; location: Place | null; calls: number; memories: (Named & Counts)[] };

/** What a profile saw of a kernel. */
interface Activity {
  short_name: string;
  build: { id: string; profiles: string[] };
  launches: number;
  finished: number;
  total_ns: number;
  min_ns: number | null;
  max_ns: number | null;
  waits: Wait[];
  loops: CountedLoop[];
  tasks: Task[];
}

type Total = Blocks & { dsp: number | null; register_bits: number | null };
type Amounts = { m20k?: number; mlab?: number; dsp?: number; register_bits?: number; alms?: number };
type Gap = { name: string | null; location: Place | null; reason: string };
type Untimed = { cause: "trips"; loops: (Place | null)[] } | { cause: "interval" | "code"; location: Place | null };
type Limit = { kind: string; pace: number; name?: string };
type Recurrence = { distance: number; lines: { location: Place | null; operations: string; cycles: number }[] };

interface Time {
  cycles: number | null;
  cycles_per_iteration?: number;
  cycles_per_work_item?: number;
  bottleneck?: number;
  untimed?: Untimed;
}

interface Stage extends Time {
  name: string | null;
  total: Total;
  items?: (Amounts & { kind: string; name: string; location: Place | null; count: number })[];
  calls?: (Amounts & { name: string | null; location: Place | null })[];
}

interface Loop {
  location: Place | null;
  called_at?: Place;
  fused_lines?: number[];
  stage: string | null;
  depth: number;
  pipelined: boolean | null;
  ii: number | null;
  ii_range?: { least: number; most: number };
  cause: string | null;
  reason: string | null;
  cure: string | null;
  latency: number | null;
  recurrence?: Recurrence;
  trips: number | null;
  trips_from: string | null;
  cycles: number | null;
  share: number | null;
  limit?: Limit;
}

interface Kernel extends Stage {
  bytes: number;
  m20k: number;
  left_out: number;
  stages: Stage[];
  loops: Loop[];
  memories: Memory[];
  unresolved_sites: Site[];
  functions: (Named & { annotations: string[]; findings: Finding[] })[];
  call_tree: (Named & { depth: number; repeated: boolean })[];
  merge_groups: (Merge & { memories: number[] })[];
  measured?: Activity;
}

type Pipe = Blocks & { name: string; bits: number | null; depth: number | null; writers: string[]; readers: string[] };
type Part = Record<keyof Total, number> & { name: string; family: string };

/** `x` and `y` are those of its centre. */
type Area = { x: number; y: number; width: number; height: number };
type Box = Area & { kernel: number; stage: number; role: "stage" | "source" | "sink" };
type Arrow = Area & { pipes: number[]; points: [number, number][] };
type Diagram = { state: "empty" } | { state: "too-large"; most_boxes: number; most_arrows: number } | { state: "drawn"; boxes: Box[]; frames: Area[]; arrows: Arrow[] };

/** That of a profile has none of the optional fields. */
interface Module {
  source: string;
  family: string | null;
  kernels: Kernel[];
  unreached: Kernel | null;
  stated?: { release: string | null; part: string | null; board: string | null; board_total: Total | null };
  total?: Total;
  uncounted?: Gap[];
  pipes?: Pipe[];
  slowest?: { kernel: string; stage: string | null } | null;
  device?: { target: string | null; part: string | null };
  diagram?: Diagram;
}

interface Profile {
  is_complete: boolean;
  functions: { name: string; location: Place | null; calls: number }[];
  pipes: { name: string | null; writes: number; reads: number; writers: string[]; readers: string[]; writing_tasks: string[]; reading_tasks: string[] }[];
}

interface Contents {
  modules: Module[];
  parts?: Part[];
  missing?: string[];
  measured?: Profile;
}
