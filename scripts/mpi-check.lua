local lutra = require "lutra"

local SHOWN = 20 -- of each kind; other formats have them all
local FINDING = lutra.template "{file|terminal}:{line}: {severity}: {message|terminal}\n"

return lutra.command {
  summary = "SimGrid: check a trace for deadlocks, unmatched messages and lines that will not replay",
  group = "waits",
  description = "--where and --top filter the list. The counts and the exit status still cover all findings.",
  input = {
    name = "LIST",
    default = "-",
    help = "a list of the ranks' files, or one shared trace",
  },
  needs = {
    "findings",
    may_be_empty = true,
    instead = "for a Paje trace, try lutra mpi-waits or lutra top",
  },
  common = { "where", "sort", top = 0 },
  answer_columns = {},
  run = function(trace, options)
    local all = trace.findings
    local errors, warnings =
      all:value "count(severity == 'error')", all:value "count(severity == 'warning')"
    local chosen = all:where(options.where or "true"):arranged(options)
    local function as_text(file)
      local shown =
        chosen:over("kind", "nth = count()"):where("nth <= $n", { n = SHOWN }):head(options.top)
      FINDING:write(file, shown)
      if #shown < #chosen then
        file:write(("and %d more, which --format csv lists\n"):format(#chosen - #shown))
      end
      file:write(("errors: %d, warnings: %d\n"):format(errors, warnings))
    end
    if errors > 0 then
      return chosen:top(options.top), as_text, trace.name .. " will not replay correctly"
    end
    return chosen:top(options.top), as_text
  end,
}
