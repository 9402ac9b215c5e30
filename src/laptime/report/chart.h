// Charts, as data. They know no analysis, and nothing of how they are drawn.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "laptime/base/value.h"
#include "laptime/report/unit.h"

namespace laptime {

/// The hues up to kYellow are Okabe and Ito's, which colour-blind readers can tell apart.
enum class Hue : std::uint8_t { kBlue, kOrange, kGreen, kPink, kSky, kRed, kYellow, kGrey, kPale };

template <>
inline constexpr std::array kNames<Hue>{"blue", "orange", "green", "pink", "sky",
                                        "red",  "yellow", "grey",  "pale"};

constexpr std::size_t kDistinctHues = 7;

constexpr Hue nth_hue(std::size_t n) {
  return static_cast<Hue>(n % kDistinctHues);
}

/// An entry of a legend.
struct LegendEntry {
  std::string name;
  Hue hue = Hue::kBlue;
};

struct ChartAxis {
  std::string label;  ///< For a plain number, it must name the unit.
  Unit unit = Unit::kNumber;
  bool log = false;
  bool whole = false;     ///< The axis counts something, so its ticks are whole numbers.
  bool from_zero = true;  ///< Ignored on a logarithmic axis.
};

struct Bar {
  std::string label;
  double value = 0;
  /// The values of the chart's `parts`, in their order. There may be fewer, and they need not fill
  /// the bar.
  std::vector<std::optional<double>> parts;
  std::optional<double> error;
  std::string note;  ///< Written after the bar.
  bool estimated = false;
};

/// Bars that share a scale.
struct Panel {
  std::string title;
  ChartAxis axis;
  std::vector<Bar> bars;
};

struct Bars {
  std::vector<LegendEntry> parts;
  std::vector<Panel> panels;
  bool nested = false;  ///< Each part counts from 0, as percentiles do, and not from the last.
};

struct PlotPoint {
  double x = 0;
  double y = 0;
  std::string label;
  bool named = false;  ///< Its label is written beside it, where there is room.
  bool estimated = false;
};

/// A stacked series lies on those before it that are, and has the same places along x.
enum class Stroke : std::uint8_t { kDots, kLine, kStairs, kGuide, kStacked };

template <>
inline constexpr std::array kNames<Stroke>{"dots", "line", "stairs", "guide", "stacked"};

struct PlotSeries {
  LegendEntry key;
  Stroke stroke = Stroke::kDots;
  std::vector<PlotPoint> points;
};

struct Plot {
  ChartAxis x;
  ChartAxis y;
  std::vector<PlotSeries> series;
};

/// A row of a waterfall. It begins where the row before it ends, unless it is a total.
struct WaterfallRow {
  std::string label;
  Nanos time{};
  Hue hue = Hue::kGrey;
  std::string detail;
  std::vector<WaterfallRow> inner;  ///< If there are any, they sum to `time`.
  bool total = false;
};

struct Waterfall {
  ChartAxis axis;
  Unit unit = Unit::kTime;  ///< For the rows that are not totals.
  std::vector<LegendEntry> keys;
  std::vector<WaterfallRow> rows;
};

struct TimelineName {
  std::string label;
  std::string detail;
  Hue hue = Hue::kGrey;

  auto operator<=>(const TimelineName&) const = default;
};

struct TimelineSlice : Interval {
  std::size_t name = 0;
  std::size_t count = 1;
  Nanos busy{};
};

struct TimelineLane {
  std::string name;
  std::vector<TimelineSlice> slices;
};

struct LaneGroup {
  std::string name;
  int rank = 0;
  std::vector<TimelineLane> lanes;
};

/// The timelines of one or more runs, on one scale.
struct Lanes {
  std::vector<LegendEntry> keys;
  std::vector<TimelineName> names;
  std::vector<std::vector<LaneGroup>> runs;
  Nanos length{};
};

struct Heatmap {
  ChartAxis axis;  ///< Of the cells.
  std::string row_noun;
  std::string column_noun;
  std::vector<std::string> rows;
  std::vector<std::string> columns;
  std::vector<std::vector<std::optional<Nanos>>> cells;
  std::vector<std::size_t> pinned;  ///< Rows that stay in view however many there are.
  std::string pinned_as;            ///< A word that says why they are pinned.
};

struct Chart {
  std::string title;
  /// A chart may have no marks, and then its note says why.
  std::variant<std::monostate, Bars, Plot, Waterfall, Lanes, Heatmap> marks;
  std::string note;
};

/// Returns the data that the page's script draws the chart from.
Value chart_data(const Chart& chart);

/// Draws Bars, or a Plot whose axes begin at 0, as a picture that needs no script, font or style
/// sheet. Estimated values are drawn hollow.
std::string render_svg(const Chart& chart);

}  // namespace laptime
