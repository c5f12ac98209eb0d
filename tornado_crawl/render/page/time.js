// The other ways in which a script can tell the time all follow the clock.

const skippedBy = (moment) => skips.find((skip) => skip.at > moment)?.before ?? skipped;

// Have a getter give `change(value, object)` in place of its value.
function alter(owner, name, change) {
  const usual = owner && getOwnPropertyDescriptor(owner, name);
  if (!usual) return;
  const get = uncurry(usual.get);
  define(owner, name, { get() { return change(get(this), this); } });
}

const onTheClock = (moment) => moment && moment + skippedBy(moment);
performance.now = now;
alter(scope.Event.prototype, "timeStamp", onTheClock);
alter(scope.AnimationTimeline?.prototype, "currentTime", (moment) => moment && moment + skipped);

const { toString: dateAsText } = native(Date, "toString");
Date.now = dateNow;
scope.Date = Date.prototype.constructor = new Proxy(Date, bare({
  construct: (Date, values, Kind) => construct(Date, values.length ? values : [dateNow()], Kind),
  apply: (Date) => dateAsText(new Date(dateNow())),
}));

const formats = Intl.DateTimeFormat.prototype;
const { formatToParts } = native(Intl.DateTimeFormat, "formatToParts");
alter(formats, "format", (format) => (date = dateNow()) => format(date));
formats.formatToParts = function (date = dateNow()) { return formatToParts(this, date); };
