FROM python:3.12-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[openstack]" \
    && rm -r /source \
    && useradd --create-home --uid 10001 restow
USER 10001
ENV RESTOW_HOME=/home/restow/data PYTHONUNBUFFERED=1
EXPOSE 8000
ENTRYPOINT ["restow"]
CMD ["manage", "web", "--host", "0.0.0.0"]
