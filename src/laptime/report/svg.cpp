// Draws charts as SVG, from top to bottom. Lengths are in pixels, and widths of text in columns.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "laptime/base/text.h"
#include "laptime/base/units.h"
#include "laptime/report/chart.h"
#include "laptime/report/markup.h"

namespace laptime {
namespace {

constexpr double kPageWidth = 800;
constexpr double kPageMargin = 16;
constexpr double kRowHeight = 24;
constexpr const char* kInk = "#222222";
constexpr const char* kGrey = "#8a97a3";
constexpr const char* kGridLine = "#e3e6e9";

const char* colour_of(Hue hue) {
  constexpr std::array kColours{"#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9",
                                "#d55e00", "#e3d534", kGrey,     "#dde1e5"};
  return kColours.at(static_cast<std::size_t>(hue));
}

/// Returns `raw` cut to `width` columns, and escaped for XML.
std::string xml_text(std::string_view raw, std::size_t width) {
  std::string text = escape_markup(shorten(printable(raw), width));
  for (const std::string_view forbidden : {"\uFFFE", "\uFFFF"}) {  // by XML
    for (auto at = text.find(forbidden); at != std::string::npos; at = text.find(forbidden, at)) {
      text.replace(at, forbidden.size(), kReplacementCharacter);
    }
  }
  return text;
}

/// Returns the step between an axis's ticks: 1, 2 or 5 times a power of ten.
double tick_step(double maximum) {
  // Fewer ticks make values hard to read off, and more would crowd their labels.
  constexpr double kUsualTicks = 5;
  constexpr double kMaxTicks = 7;
  const double power = std::pow(10.0, std::floor(std::log10(maximum / kUsualTicks)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (maximum / (power * factor) <= kMaxTicks) return power * factor;
  }
  return power * 10;
}

class SvgWriter {
 public:
  explicit SvgWriter(const std::string& title) : title_(xml_text(title, 100)) {
    text(kPageMargin, 26, title, R"(font-size="15" font-weight="bold")", 100);
  }

  void operator()(const Bars& bars) {
    constexpr double kLegendEntryWidth = 128;
    constexpr double kMaxBarWidth = 330;
    for (std::size_t i = 0; i < bars.parts.size(); ++i) {
      const double x = kPageMargin + kLegendEntryWidth * static_cast<double>(i);
      box(x, y_, 12, 12, colour_of(bars.parts[i].hue));
      text(x + 17, y_ + 11, bars.parts[i].name, "", 16);
    }
    if (!bars.parts.empty()) y_ += kRowHeight;
    for (const Panel& panel : bars.panels) {
      if (!panel.title.empty()) {
        y_ += kRowHeight;
        text(kPageMargin, y_ - 8, panel.title, R"(font-weight="bold")", 110);
      }
      double maximum = 0;
      for (const Bar& bar : panel.bars) maximum = std::max(maximum, end_of(bar));
      const double scale = maximum > 0 ? kMaxBarWidth / maximum : 0;
      for (const Bar& bar : panel.bars) draw(bar, scale, bars.parts);
    }
  }

  /// Only the page's script draws the other kinds of chart.
  void operator()(const auto& /*others*/) {}

  void operator()(const Plot& plot) {
    constexpr double kLeft = 84;
    constexpr double kWidth = 520;
    constexpr double kHeight = 320;
    constexpr double kHeadroom = 1.1;  // keeps the greatest point off the edge
    const double bottom = y_ + 10 + kHeight;
    double max_x = 0;
    double max_y = 0;
    for (const PlotSeries& series : plot.series) {
      for (const PlotPoint& point : series.points) {
        max_x = std::max(max_x, kHeadroom * point.x);
        max_y = std::max(max_y, kHeadroom * point.y);
      }
    }
    const auto to_pixel_x = [&](double x) { return kLeft + x / max_x * kWidth; };
    const auto to_pixel_y = [&](double y) { return bottom - y / max_y * kHeight; };
    for (int i = 0; i * tick_step(max_x) < max_x; ++i) {
      const double x = i * tick_step(max_x);
      line(to_pixel_x(x), bottom, to_pixel_x(x), bottom - kHeight, i == 0 ? kInk : kGridLine);
      text(to_pixel_x(x), bottom + 16, format_number(x), R"(text-anchor="middle")");
    }
    for (int i = 0; i * tick_step(max_y) < max_y; ++i) {
      const double y = i * tick_step(max_y);
      line(kLeft, to_pixel_y(y), kLeft + kWidth, to_pixel_y(y), i == 0 ? kInk : kGridLine);
      text(kLeft - 6, to_pixel_y(y) + 4, format_number(y), R"(text-anchor="end")");
    }
    text(kLeft + kWidth / 2, bottom + 36, plot.x.label, R"(text-anchor="middle")", 80);
    text(-(bottom - kHeight / 2), 22, plot.y.label,
         R"svg(text-anchor="middle" transform="rotate(-90)")svg", 50);
    for (PlotSeries series : plot.series) {
      for (PlotPoint& point : series.points) {
        point.x = to_pixel_x(point.x);
        point.y = to_pixel_y(point.y);
      }
      draw(series);
    }
    y_ = bottom + 40;
  }

  [[nodiscard]] std::string finish() const {
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" role="img" font-family="sans-serif" font-size="12" fill="{2}">)"
        "\n<title>{3}</title>\n"
        R"(<rect width="{0}" height="{1}" fill="white"/>)"
        "\n{4}</svg>\n",
        kPageWidth, y_ + kPageMargin, kInk, title_, body_);
  }

 private:
  static double end_of(const Bar& bar) {
    double parts = 0;
    for (const std::optional<double> part : bar.parts) parts += part.value_or(0);
    return std::max(parts, bar.value + bar.error.value_or(0));
  }

  /// Draws a series whose points are already in pixels.
  void draw(const PlotSeries& series) {
    const std::vector<PlotPoint>& points = series.points;
    const char* colour = colour_of(series.key.hue);
    if (series.stroke != Stroke::kDots) {
      for (std::size_t i = 1; i < points.size(); ++i) {
        line(points[i - 1].x, points[i - 1].y, points[i].x, points[i].y, colour);
      }
    }
    for (const PlotPoint& point : points) {
      body_ += fmt::format(
          R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" fill="{}" stroke="{}" stroke-width="2"><title>{}</title></circle>)"
          "\n",
          point.x, point.y, point.estimated ? "white" : colour, colour, xml_text(point.label, 200));
      if (point.named) label(point.x + 9, point.y - 6, point.label);
    }
  }

  void draw(const Bar& bar, double scale, const std::vector<LegendEntry>& keys) {
    constexpr double kLeft = 290;
    constexpr double kThickness = 16;
    text(kLeft - 8, y_ + 12, bar.label, R"(text-anchor="end")", 42);
    box(kLeft, y_, bar.value * scale, kThickness, keys.empty() ? colour_of(Hue::kBlue) : kGrey,
        bar.estimated);
    double x = kLeft;
    for (std::size_t i = 0; i < bar.parts.size(); ++i) {
      const double width = bar.parts[i].value_or(0) * scale;
      box(x, y_, width, kThickness, colour_of(keys[i].hue), bar.estimated);
      x += width;
    }
    if (bar.error) {
      line(kLeft + std::max(0.0, bar.value - *bar.error) * scale, y_ + kThickness / 2,
           kLeft + (bar.value + *bar.error) * scale, y_ + kThickness / 2, kInk);
    }
    text(kLeft + end_of(bar) * scale + 6, y_ + 12, bar.note, "", 30);
    y_ += kRowHeight;
  }

  /// Writes a point's label, moved down until it is clear of the labels before it.
  void label(double x, double y, const std::string& words) {
    // Text cannot be measured here, so these are typical sizes at the picture's font size.
    constexpr double kLabelWidth = 170;
    constexpr double kLineHeight = 13;
    constexpr double kCharacterWidth = 6.3;
    const auto collides = [&](const std::pair<double, double>& other) {
      return std::abs(other.first - x) < kLabelWidth && std::abs(other.second - y) < kLineHeight;
    };
    while (std::ranges::any_of(labels_, collides)) y += kLineHeight;
    labels_.emplace_back(x, y);
    text(x, y, words, "", static_cast<std::size_t>((kPageWidth - x) / kCharacterWidth));
  }

  void text(double x, double y, std::string_view words, std::string_view style,
            std::size_t width = 20) {
    body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" {}>{}</text>)"
                         "\n",
                         x, y, style, xml_text(words, width));
  }

  void box(double x, double y, double width, double height, const char* colour,
           bool hollow = false) {
    if (width <= 0) return;
    body_ += fmt::format(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" fill="{}" stroke="{}"{}/>)"
        "\n",
        x, y, width, height, hollow ? "white" : colour, colour,
        hollow ? R"( stroke-width="2" stroke-dasharray="4 2")" : "");
  }

  void line(double x1, double y1, double x2, double y2, const char* colour) {
    body_ += fmt::format(R"(<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}"/>)"
                         "\n",
                         x1, y1, x2, y2, colour);
  }

  std::string title_;
  std::string body_;
  double y_ = 40;
  std::vector<std::pair<double, double>> labels_;
};

}  // namespace

std::string render_svg(const Chart& chart) {
  SvgWriter writer(chart.title);
  std::visit(writer, chart.marks);
  return writer.finish();
}

}  // namespace laptime
