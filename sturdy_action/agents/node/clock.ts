/** Sets the clock that the project's own code reads, as `clock.py` does. `Date.now()` runs on, and a new date stands still. */

/** These read the clock for whoever calls them. */
const GO_BETWEENS =
  /\/node_modules\/(dayjs|date-fns|@date-fns|luxon|moment|moment-timezone|@js-temporal|chrono-node)\//;
const OURS = new URL(".", import.meta.url).pathname;
const RealDate = Date;
const realNow = Date.now;

let setting: { moment: number; since: number } | undefined;

/** `now` has its offset. Without it, the clock is the real one. */
export function setClockTo(now: string | undefined): void {
  setting = now ? { moment: RealDate.parse(now), since: performance.now() } : undefined;
  if (setting && globalThis.Date === RealDate) install();
}

/** So that local time is the same on every machine. Node takes only a zone's name. */
export function takeTheZoneOf(now: string): void {
  if (!now) return;
  const offset = now.slice(-6);
  const hours = Number(offset.slice(0, 3));
  const offsetIn = (timeZone: string) =>
    new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(RealDate.parse(now)).slice(-6);
  if (offset.endsWith(":00")) process.env.TZ = hours ? `Etc/GMT${hours > 0 ? "-" : "+"}${Math.abs(hours)}` : "UTC";
  else process.env.TZ = Intl.supportedValuesOf("timeZone").find((each) => offsetIn(each) === offset) ?? "UTC";
}

function install(): void {
  const standing = () => (setting && reader() ? [setting.moment] : []);
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    construct: (real, given, kind) => Reflect.construct(real, given.length > 0 ? given : standing(), kind),
    apply: () => String(Reflect.construct(RealDate, standing())),
  });
  RealDate.now = () => {
    const by = setting && reader();
    if (!setting || !by) return realNow();
    return setting.moment + (by === "directly" ? Math.floor(performance.now() - setting.since) : 0);
  };
  const format = Object.getOwnPropertyDescriptor(Intl.DateTimeFormat.prototype, "format")?.get;
  Object.defineProperty(Intl.DateTimeFormat.prototype, "format", {
    get() {
      const real = format?.call(this);
      return (date: unknown) => real(date ?? standing()[0]);
    },
  });
}

/** How the project's code is reading the clock. Undefined if it is a library that does. */
function reader(): "directly" | "through a library" | undefined {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: 20, prepareStackTrace: (_: Error, sites: NodeJS.CallSite[]) => sites });
  const sites = new Error().stack as unknown as NodeJS.CallSite[];
  Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  const files = sites.map((site) => site.getFileName()).filter((file) => file && !file.endsWith(`${OURS}clock.ts`));
  const position = files.findIndex((file) => !GO_BETWEENS.test(file ?? ""));
  const caller = files[position];
  if (!caller || /^node:|\/node_modules\//.test(caller) || caller.includes(OURS)) return undefined;
  return position === 0 ? "directly" : "through a library";
}
