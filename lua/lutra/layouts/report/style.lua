-- The report's look.
return [[
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1c2330; --faint: #5d6778;
  --rule: #e2e5ea; --wash: #f0f2f5; --s1: #2f6fd6; --s2: #e8963a; --s3: #a9b3c3; --s4: #b4479a;
  --s5: #a5dccf; --s6: #c3d3ee; --good: #1a7f4b; --bad: #c2372b; --on-strong: #fff; --on-weak: #12151b }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --text: #e3e7ee; --faint: #98a2b3; --rule: #2c3340;
    --wash: #232935; --s1: #5b9bf8; --s2: #f0a75a; --s3: #5c677b; --s4: #d879c2;
    --s5: #22665a; --s6: #344a70; --good: #55c98c; --bad: #f47c70; --on-strong: #12151b; --on-weak: #fff } }
* { box-sizing: border-box }
body { margin: 0 auto; max-width: 1320px; padding: 24px 20px 40px; background: var(--page);
  color: var(--text); font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums }
h1 { margin: 0; font-size: 24px; overflow-wrap: anywhere }
h2 { display: inline; margin: 0 10px 0 0; font-size: 17px }
header p, footer, .note, figcaption, .top, .axis, dt, .heat span { color: var(--faint) }
header p { margin: 2px 0 8px }
nav { display: flex; flex-wrap: wrap; gap: 2px 16px }
a { color: var(--s1) } nav a, figcaption a { text-decoration: none }
li a { white-space: nowrap }
footer { margin-top: 16px; font-size: 12px }
section { margin-top: 16px; padding: 16px 18px; background: var(--card); border: 1px solid var(--rule);
  border-radius: 8px }
section > div:first-child { margin-bottom: 12px; overflow-wrap: anywhere }
p { margin: 10px 0 4px; overflow-wrap: anywhere }
.good { color: var(--good) } .bad { color: var(--bad) }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); gap: 8px; margin: 0 }
dl div { display: flex; flex-direction: column; justify-content: space-between; padding: 8px 10px;
  background: var(--wash); border-radius: 6px; overflow-wrap: anywhere }
dl .wide { grid-column: span 2 }
dt { font-size: 12px } dd { margin: 0; font-size: 16px; font-weight: 600 }
ul { margin: 0; padding: 0; list-style: none }
li { margin-top: 8px; padding: 1px 0 1px 10px; border-left: 3px solid var(--s3); font-size: 15px;
  overflow-wrap: anywhere }
li.warns { border-color: var(--bad) }
li code, .file code, .readout code { display: block; color: var(--faint); font-size: 12px; user-select: all }
.tools { display: flex; flex-wrap: wrap; gap: 2px 12px; align-items: center; margin-bottom: 6px; font-size: 12px;
  color: var(--faint) }
.tools input { width: 220px; padding: 4px 8px; border: 1px solid var(--faint); border-radius: 6px;
  background: var(--card); color: var(--text); font: inherit; font-size: 14px }
.legend + :is(.list, figure) { margin-top: 10px }
.scroll { max-height: 470px; overflow: auto }
.few :is(input, output) { display: none }
tr > :first-child { position: sticky; left: 0; background: var(--card) padding-box }
thead tr { position: sticky; top: 0; z-index: 1; background: var(--card) }
summary { cursor: pointer } details[open] summary { color: var(--faint) }
table { width: 100%; border-collapse: collapse; font-size: 13px }
th, td { padding: 4px 8px; border-bottom: 1px solid var(--rule); text-align: left }
td { white-space: nowrap } td.long { min-width: 14em; white-space: normal; overflow-wrap: anywhere }
td.longer { min-width: 22em; word-break: break-all }
tbody tr:last-child td { border: 0 }
tbody tr:hover > td { background: var(--wash) }
.n { width: 1%; text-align: right; white-space: nowrap }
th button { padding: 0; border: 0; background: none; color: var(--faint); font: inherit;
  white-space: nowrap; cursor: pointer }
th[aria-sort] button { color: var(--text) }
th[aria-sort=ascending] button::after { content: " ▲" }
th:is([aria-sort=descending], [aria-sort=other]) button::after { content: " ▼" }
.bar { width: 9%; min-width: 70px } .bar div { display: flex; height: 10px }
.s1 { background: var(--s1) } .s2 { background: var(--s2) } .s3 { background: var(--s3) }
.s4 { background: var(--s4) } .s5 { background: var(--s5) } .s6 { background: var(--s6) }
.gap { background: repeating-linear-gradient(135deg, var(--s3) 0 1px, var(--card) 1px 4px) }
.up { background: var(--bad) } .down { background: var(--good) }
.legend { display: flex; flex-wrap: wrap; gap: 0 12px; font-size: 12px; color: var(--faint); white-space: nowrap }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 4px; border-radius: 2px }
.legend .ramp { width: 70px; background: linear-gradient(90deg, var(--wash), var(--s1)) }
.grid { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(330px, 100%), 1fr)); gap: 6px 28px }
figure { margin: 0 0 12px; min-width: 0 }
figcaption { color: var(--text); font-weight: 600; font-size: 13px; overflow-wrap: anywhere }
.top, .axis { display: flex; justify-content: space-between; font-size: 11px }
.title { margin: 0 0 6px; color: var(--faint); font-size: 11px; text-align: center }
.grid figure:has(.histogram) { align-self: end } .histogram { padding: 0 18px }
.ticks { position: relative; height: 20px; color: var(--faint); font-size: 11px }
.ticks span { position: absolute; padding-top: 4px; transform: translateX(-50%); white-space: nowrap;
  background: linear-gradient(var(--faint), var(--faint)) top / 1px 4px no-repeat }
.columns { display: flex; gap: 1px; height: 110px; border-top: 1px dashed var(--rule);
  border-bottom: 1px solid var(--faint) }
.columns b { display: flex; flex: 1; flex-direction: column-reverse; min-width: 0 }
.columns b:hover { background: var(--wash) } .columns i { min-height: 1px }
.indented { margin: 0 84px 6px 72px }
.heat { display: grid; grid-template-columns: 64px minmax(0, 1fr) 76px; gap: 1px 8px;
  font-size: 11px; line-height: 13px }
.heat > span { text-align: right; align-self: center; white-space: nowrap }
.heat > div:not(:last-child) { display: flex; gap: 1px; background: var(--wash) }
.heat i, .heat b { flex: 1 }
.heat i { background: var(--s1) }
.square .heat { max-width: 460px; grid-template-columns: auto minmax(0, 1fr) 0 }
.square .heat :is(i, b) { aspect-ratio: 1 }
.square .axis span { display: flex; flex: 1; justify-content: center; min-width: 0; white-space: nowrap }
.lanes { display: grid; grid-template-columns: fit-content(30%) minmax(0, 1fr); gap: 2px 8px; margin-top: 4px;
  font-size: 11px }
.lanes > span { align-self: center; overflow: hidden; text-align: right; text-overflow: ellipsis; white-space: nowrap;
  color: var(--faint) }
.lane { position: relative; height: 18px; align-self: center; background: var(--wash) }
.lane i { position: absolute; bottom: 0; min-width: 1px; height: 100%; overflow: hidden;
  color: var(--on-strong); font-style: normal; line-height: 18px; text-indent: 3px; white-space: nowrap }
.lane i:not(.h0, .h1, .h2, .h3, .h4) { z-index: 1; box-shadow: -1px 0 var(--card) }
.lane::after { content: ""; position: absolute; z-index: 2; inset: -1px auto -1px var(--start); width: var(--dur);
  box-sizing: border-box; border: solid var(--text); border-width: 0 1px; opacity: .6; pointer-events: none }
.lanes .ticks span { transform: translateX(calc(-1 * var(--at))); background-position: var(--at) 0 }
.lane .h0 { height: 2px } .lane .h1 { height: 25% } .lane .h2 { height: 50% } .lane .h3 { height: 75% }
.lane .s2 { color: #12151b } .lane :is(.s3, .s5, .s6) { color: var(--on-weak) }
.moment { margin: 0 -8px 6px; padding: 6px 8px; border-radius: 6px; scroll-margin-top: 12px }
.moment:target { outline: 2px solid var(--s1) }
.moment p { margin: 3px 0 0; font-size: 13px }
.above { margin: 0 0 10px; font-size: 13px } .above a { font-weight: 600 }
.chosen { outline: 2px solid var(--text); z-index: 2 !important }
.readout:not(:empty) { display: block; margin: 6px 0; padding: 6px 10px; border-radius: 6px; background: var(--wash);
  font-size: 13px; overflow-wrap: anywhere }
.readout b { display: block }
@media (max-width: 600px) {
  body { padding: 12px 8px } section { padding: 12px 10px }
  dl { grid-template-columns: 1fr 1fr; grid-auto-flow: dense }
  th, td { padding: 4px 5px } .bar, thead td { display: none }
  td.long:first-child { min-width: 11em }
  tr > :first-child { box-shadow: inset -1px 0 var(--rule) }
  .long > div:not(:focus, :has([open])) { max-height: 2.9em; overflow: hidden;
    display: -webkit-box; -webkit-box-orient: vertical; -webkit-line-clamp: 2 }
  .columns, .heat > div:not(:last-child) { gap: 0 } .lane i.narrow { text-indent: 100vw }
  .lanes { grid-template-columns: fit-content(36%) minmax(0, 1fr); gap: 2px 4px }
  .lanes .ticks { font-size: 10px }
  .indented { margin: 0 66px 6px 52px } .heat { grid-template-columns: 48px minmax(0, 1fr) 62px; gap: 1px 4px } }
]]
