local lutra = require "lutra"

local SHOWN = 20 -- of each kind; other formats have them all
local FINDING = lutra.template "{file|terminal}:{line}: {severity}: {message|terminal}\n"

return lutra.command {
  summary = "SimGrid: will the trace replay, do its messages match, will it deadlock",
  input = {
    name = "LIST",
    default = "-",
    help = "a list of the ranks' files, or one shared trace",
  },
  needs = { "findings", may_be_empty = true },
  run = function(trace)
    local findings = trace.findings
    local errors = findings:value "count(severity == 'error')"
    local shown = findings:over("kind", "nth = count()"):where("nth <= $n", { n = SHOWN })
    local function for_people(file)
      FINDING:write(file, shown)
      file:write(
        #shown < #findings
            and ("and %d more, which --format csv lists\n"):format(#findings - #shown)
          or ""
      )
      file:write(
        ("errors: %d, warnings: %d\n"):format(errors, findings:value "count(severity == 'warning')")
      )
    end
    return findings, for_people, errors > 0 and trace.name .. " will not replay correctly" or nil
  end,
}
