#include "laptime/report/chart.h"

namespace laptime {
namespace {

List each_as_data(const auto& items, auto&& data_of) {
  List list;
  list.reserve(items.size());
  for (const auto& item : items) list.emplace_back(data_of(item));
  return list;
}

Object chart_key_data(const LegendEntry& key) {
  return {{"name", key.name}, {"hue", name_of(key.hue)}};
}

Object axis_data(const ChartAxis& axis) {
  return {{"label", axis.label},
          {"unit", name_of(axis.unit)},
          {"log", axis.log},
          {"whole", axis.whole},
          {"from_zero", axis.from_zero}};
}

Object marks_data(std::monostate /*none*/) {
  return {};
}

Object marks_data(const Bars& bars) {
  const auto bar_data = [](const Bar& bar) {
    return Object{{"label", bar.label}, {"value", bar.value}, {"parts", bar.parts},
                  {"error", bar.error}, {"note", bar.note},   {"estimated", bar.estimated}};
  };
  const auto panel_data = [&](const Panel& panel) {
    return Object{{"title", panel.title},
                  {"axis", axis_data(panel.axis)},
                  {"bars", each_as_data(panel.bars, bar_data)}};
  };
  return {{"kind", "bars"},
          {"nested", bars.nested},
          {"parts", each_as_data(bars.parts, chart_key_data)},
          {"panels", each_as_data(bars.panels, panel_data)}};
}

Object marks_data(const Plot& plot) {
  const auto point_data = [](const PlotPoint& point) {
    Object data{{"x", point.x}, {"y", point.y}};
    if (!point.label.empty()) data.push_back({"label", point.label});
    if (point.named) data.push_back({"named", true});
    if (point.estimated) data.push_back({"estimated", true});
    return data;
  };
  const auto series_data = [&](const PlotSeries& series) {
    Object data = chart_key_data(series.key);
    append(data, {{"style", name_of(series.stroke)},
                  {"points", each_as_data(series.points, point_data)}});
    return data;
  };
  return {{"kind", "plot"},
          {"x", axis_data(plot.x)},
          {"y", axis_data(plot.y)},
          {"series", each_as_data(plot.series, series_data)}};
}

Object cascade_data(const WaterfallRow& row) {
  Object data{{"label", row.label},
              {"value", row.time},
              {"hue", name_of(row.hue)},
              {"rows", each_as_data(row.inner, cascade_data)}};
  if (!row.detail.empty()) data.push_back({"detail", row.detail});
  if (row.total) data.push_back({"total", true});
  return data;
}

Object marks_data(const Waterfall& waterfall) {
  return {{"kind", "waterfall"},
          {"axis", axis_data(waterfall.axis)},
          {"unit", name_of(waterfall.unit)},
          {"keys", each_as_data(waterfall.keys, chart_key_data)},
          {"rows", each_as_data(waterfall.rows, cascade_data)}};
}

/// Packs each slice as its gap from the slice before, its length and its name, since gaps and
/// lengths take fewer digits than starts and ends. A merged slice adds its count and busy time.
Object lane_data(const TimelineLane& lane) {
  Nanos end{};
  const auto pack = [&](const TimelineSlice& slice) {
    List packed{slice.start - end, slice.length(), slice.name};
    if (slice.count > 1) packed.insert(packed.end(), {slice.count, slice.busy});
    end = slice.end;
    return packed;
  };
  return {{"name", lane.name}, {"packed", each_as_data(lane.slices, pack)}};
}

Object marks_data(const Lanes& lanes) {
  const auto name_data = [](const TimelineName& name) {
    return Object{{"label", name.label}, {"detail", name.detail}, {"hue", name_of(name.hue)}};
  };
  const auto group_data = [](const LaneGroup& group) {
    return Object{{"name", group.name},
                  {"rank", group.rank},
                  {"lanes", each_as_data(group.lanes, lane_data)}};
  };
  const auto run_data = [&](const auto& groups) { return each_as_data(groups, group_data); };
  return {{"kind", "lanes"},
          {"length", lanes.length},
          {"keys", each_as_data(lanes.keys, chart_key_data)},
          {"names", each_as_data(lanes.names, name_data)},
          {"runs", each_as_data(lanes.runs, run_data)}};
}

Object marks_data(const Heatmap& map) {
  return {{"kind", "heatmap"},         {"axis", axis_data(map.axis)},
          {"row_noun", map.row_noun},  {"column_noun", map.column_noun},
          {"rows", map.rows},          {"columns", map.columns},
          {"cells", map.cells},        {"pinned", map.pinned},
          {"pinned_as", map.pinned_as}};
}

}  // namespace

Value chart_data(const Chart& chart) {
  Object data = std::visit([](const auto& marks) { return marks_data(marks); }, chart.marks);
  data.push_back({"title", chart.title});
  return data;
}

}  // namespace laptime
