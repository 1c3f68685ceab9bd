# docs/contributing/releasing.md says how to use this.
name: Release

on:
  workflow_dispatch:

permissions: {}

concurrency: release

jobs:
  checks:
    if: github.ref == 'refs/heads/main'
    uses: ./.github/workflows/ci.yml
    permissions:
      contents: read
      pull-requests: write

  release:
    needs: checks
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Check that the version is new
        id: plan
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          version=$(python tools/release.py version)
          echo "version=$version" >> "$GITHUB_OUTPUT"
          echo "image=ghcr.io/${GITHUB_REPOSITORY,,}:$version" >> "$GITHUB_OUTPUT"
      - name: Build the wheel
        run: pipx run build

      - uses: docker/setup-qemu-action@v4
        with:
          cache-image: false
      - uses: docker/setup-buildx-action@v4
        with:
          cache-binary: false
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the image
        id: push
        uses: docker/build-push-action@v7
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          build-args: MEANING_MODEL=required
          push: true
          tags: ${{ steps.plan.outputs.image }}
          labels: org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
      - name: Start the image with no login, as a user's runner does
        env:
          IMAGE: ${{ steps.plan.outputs.image }}@${{ steps.push.outputs.digest }}
        run: |
          docker logout ghcr.io
          docker run --rm --entrypoint sturdy "$IMAGE" --version

      - name: Move the tags and publish the wheel
        env:
          # The job's own token may be refused a tag whose workflow files differ from the branch's.
          # The token is optional, and an environment would have to be set up even without it.
          GH_TOKEN: ${{ secrets.RELEASE_TOKEN || github.token }} # zizmor: ignore[secrets-outside-env]
          IMAGE: ${{ steps.plan.outputs.image }}@${{ steps.push.outputs.digest }}
          VERSION: ${{ steps.plan.outputs.version }}
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email 'github-actions[bot]@users.noreply.github.com'
          python tools/release.py tag "$IMAGE"
          gh release create "v$VERSION" dist/* --verify-tag --generate-notes
