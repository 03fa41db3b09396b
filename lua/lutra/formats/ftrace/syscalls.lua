-- The kernel prints a system call's two events as "sys_read(fd: 3)" and "sys_read -> 0x1". They get their own names
-- back, sys_enter_read and sys_exit_read, which trace-cmd and perf print too.

---@param events lutra.Table # with the `name` and the `payload` of their lines
---@return lutra.Table
return function(events)
  if events:group("name"):value "count(starts(name, 'sys_'))" == 0 then
    return events
  end
  return events
    :with({
      "_call = match(name, '^sys_(.+)')",
      "_skipped = offset(payload) - offset(raw)",
      "_before = if _call then sub(raw, _skipped - 1, _skipped) end",
      "_edge = if ends(_before, '(') then 'sys_enter_' elseif _before == '> ' then 'sys_exit_' end",
      "name = _edge .. _call or name",
    })
    :drop("_call", "_skipped", "_before", "_edge")
end
