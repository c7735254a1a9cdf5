// Times in the reader's own zone.
function localizeTimes() {
  for (const time of document.querySelectorAll("time[datetime]")) {
    time.title = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "long" });
  }
}
for (const name of ["DOMContentLoaded", "htmx:afterSettle"]) document.addEventListener(name, localizeTimes);
