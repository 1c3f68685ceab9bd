- name: get_weather
  description: Get tomorrow's weather for a town.
  parameters:
    type: object
    properties:
      town: {type: string}
    required: [town]
- name: add_event
  description: Add an event to the calendar.
  parameters:
    type: object
    properties:
      title: {type: string}
      date: {type: string, description: YYYY-MM-DD}
      start: {type: string, description: "HH:MM"}
    required: [title, date, start]
- name: fetch_page
  description: Fetch a web page.
  parameters:
    type: object
    properties:
      url: {type: string}
    required: [url]
- name: delete_files
  description: Delete everything in a folder.
  parameters:
    type: object
    properties:
      folder: {type: string}
    required: [folder]
