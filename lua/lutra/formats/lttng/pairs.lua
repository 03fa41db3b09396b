-- The user-space tracepoints that begin and end slices. To add a pair:
--   lutra new override formats/lttng/pairs
--
--   begins, ends   the names of the two events. The entry's own key is the slices' category
--   key            a field that is equal in a begin and its end; without one, an end closes the innermost begin
--   name           the field of a begin that names its slice; without one, the category does
--   async          true if the end may be on another thread than the begin
--   names          an event with a better name: its field `key` is the slice's name so far, and `name` the new one
return {
  -- liblttng-ust-cyg-profile.so, for a program that was built with -finstrument-functions.
  ["function"] = {
    begins = "lttng_ust_cyg_profile:func_entry",
    ends = "lttng_ust_cyg_profile:func_exit",
    key = "addr",
    name = "addr",
  },
  fast_function = {
    begins = "lttng_ust_cyg_profile_fast:func_entry",
    ends = "lttng_ust_cyg_profile_fast:func_exit",
    name = "addr",
  },

  ros2_callback = {
    begins = "ros2:callback_start",
    ends = "ros2:callback_end",
    key = "callback",
    name = "callback",
    names = { event = "ros2:rclcpp_callback_register", key = "callback", name = "symbol" },
  },
}
