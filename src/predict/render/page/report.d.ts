// The data that the page draws from: the JSON report, with advice and a profile's measurements.
// Equal parts of it are one object, so nothing may change them.

type Child = Node | string | false | null | undefined;

type Place = { file: string; line: number };
type Named = { id: number; name: string | null };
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
interface System {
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

type Outcome = Blocks & { verdict: Verdict };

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

interface Stray {
  location: Place | null;
  access: string;
  count: number;
  lowest_offset: number | null;
  highest_offset: number | null;
}

interface Measured extends Counts {
  out_of_bounds: number;
  banks: Counts[] | null;
  lines: Site[];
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
  findings: Finding[];
  advice?: Advice | null;
  measured?: Measured;
}

type Launches = { launches: number; finished: number; total_ns: number; min_ns: number | null; max_ns: number | null };

interface Kernel {
  name: string | null;
  bytes: number;
  m20k: number;
  left_out: number;
  memories: Memory[];
  unresolved_sites: Site[];
  functions: (Named & { annotations: string[]; findings: Finding[] })[];
  call_tree: (Named & { depth: number; repeated: boolean })[];
  merge_groups: (Merge & { memories: number[] })[];
  measured?: Launches;
}

interface Module {
  source: string;
  family: string;
  kernels: Kernel[];
  unreached: Kernel | null;
}

interface Profile {
  is_complete: boolean;
  functions: { name: string; location: Place | null; calls: number }[];
}

interface MemoryReport {
  modules: Module[];
  measured?: Profile;
}
